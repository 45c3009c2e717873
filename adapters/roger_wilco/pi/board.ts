/** `/roger`: the board and the rank picker. Neither calls the model, or adds to its context. */

import type { ExtensionAPI, ExtensionContext, ThemeColor } from "@earendil-works/pi-coding-agent";
import type { Link } from "../typescript/link.ts";
import { type Claim, type Peer, RogerError, type Task } from "../typescript/wire.ts";
import { roughly, safe, table } from "./terminal.ts";

const ARGUMENTS = [
  { value: "all", label: "all", description: "Add stale and archived sessions" },
  { value: "rank", label: "rank", description: "Pick a session and set its rank" },
];
const RANKS = ["1 (fleet)", "2", "3", "4", "5"];
const MARGIN = 6; // Pi's padding, and the picker's arrow

export function registerBoard(pi: ExtensionAPI, link: () => Link): void {
  const handler = async (text: string, ctx: ExtensionContext) => {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.some((word) => !ARGUMENTS.some(({ value }) => value === word))) {
      return ctx.ui.notify("Use /roger, /roger all, /roger rank or /roger rank all.", "warning");
    }
    try {
      await (words.includes("rank") ? pickRank : show)(link(), ctx, words.includes("all"));
    } catch (error) {
      ctx.ui.notify(safe(RogerError.from(error).message), "warning");
    }
  };
  const getArgumentCompletions = (start: string) =>
    ARGUMENTS.filter(({ value }) => value.startsWith(start) && value !== start);
  const command = { handler, getArgumentCompletions };
  pi.registerCommand("roger", { ...command, description: "Show your address, other sessions, tasks and claims" });
  pi.registerCommand("roger_board", { ...command, description: "The same as /roger" });
}

async function show(link: Link, ctx: ExtensionContext, all: boolean): Promise<void> {
  const paint = (colour: ThemeColor, text: string) => (ctx.mode === "tui" ? ctx.ui.theme.fg(colour, text) : text);
  // First, since it registers a session that began offline. The address is known even without the coordinator.
  const board = await link.request("board", { all }).catch(RogerError.from);
  if (board instanceof RogerError && link.problem) throw board;
  const me = await link.request("address", {});
  const name = safe(`You are ${me.alias ? `${me.alias}@${me.workspace}` : "not registered yet"}`);
  const lines = [`${paint("accent", name)}  ${paint("text", safe(me.address ?? ""))}`, ""];
  if (board instanceof RogerError) {
    lines.push(paint("warning", safe(board.message)));
  } else {
    const [header = "No sessions.", ...rows] = sessionTable(board.sessions, me.address, widthOf(ctx));
    const [claimHeader = "No claims.", ...claims] = claimTable(board.claims, widthOf(ctx));
    const [taskHeader, ...tasks] = taskTable(board.tasks ?? [], widthOf(ctx));
    if (board.moreTasks) tasks.push("`roger tasks` shows the rest.");
    lines.push(
      paint("muted", header),
      ...rows.map((row, index) => paint(board.sessions[index]?.live ? "text" : "dim", row)),
      "",
      ...(taskHeader ? [paint("muted", taskHeader), ...tasks.map((row) => paint("text", row)), ""] : []),
      paint("muted", claimHeader),
      ...claims.map((row) => paint("text", row)),
      "",
      paint("dim", `${all ? "" : "/roger all adds stale sessions · "}/roger rank sets a rank`),
    );
    if (board.offline) {
      const age = board.staleFor === undefined ? "" : `, from ${roughly(1000 * board.staleFor)} ago`;
      const gaps = board.partial ? ", and may be incomplete" : "";
      lines.push(paint("warning", `The coordinator is unreachable: this is the host's own copy${age}${gaps}.`));
    }
  }
  ctx.ui.notify(lines.join("\n"), "info");
}

async function pickRank(link: Link, ctx: ExtensionContext, all: boolean): Promise<void> {
  const { sessions } = await link.request("board", { all });
  const me = await link.request("address", {});
  // Pi answers with the chosen text, and two names can be clipped to the same. A number keeps them apart.
  const [, ...rows] = sessionTable(sessions, me.address, widthOf(ctx) - 4);
  const options = rows.map((row, index) => `${String(index + 1).padStart(String(rows.length).length)}. ${row}`);
  const peer = sessions[options.indexOf((await ctx.ui.select("Whose rank?", options)) ?? "")];
  if (!peer) return;
  const name = safe(nameOf(peer));
  const choice = await ctx.ui.select(`Rank of ${name} (it orders the board, and grants no authority)`, RANKS);
  if (!choice) return;
  await link.request("rank", { who: peer.address, rank: RANKS.indexOf(choice) + 1 });
  ctx.ui.notify(`${name} now has rank ${choice}.`, "info");
}

function sessionTable(sessions: Peer[], me: string | undefined, width: number): string[] {
  const rows = sessions.map((peer) => [
    nameOf(peer) + (peer.address === me ? " (you)" : ""),
    peer.displayName,
    peer.rank === 1 ? "fleet" : peer.rank,
    peer.harness ?? peer.kind,
    statusOf(peer),
    peer.undelivered || undefined,
    peer.host,
    peer.branch,
  ]);
  const header = ["SESSION", "NAME", "RANK", "KIND", "STATUS", "MAIL", "HOST", "BRANCH"];
  return rows.length ? table(header, rows, width) : [];
}

function taskTable(tasks: Task[], width: number): string[] {
  const rows = tasks.map(({ id, state, ownerName, queue, subject, why, progress }) => {
    return [id.slice(-8), state, ownerName ?? queue, subject, why?.replace(/^it /, "") ?? progress];
  });
  return rows.length ? table(["TASK", "STATE", "WITH", "SUBJECT", "NOTE"], rows, width) : [];
}

function claimTable(claims: Claim[], width: number): string[] {
  const rows = claims.map(({ key, workspace, ownerAlias, expiresAt, note }) => {
    return [key, workspace, ownerAlias, `in ${roughly(Date.parse(expiresAt) - Date.now())}`, note];
  });
  return rows.length ? table(["CLAIM", "WORKSPACE", "HOLDER", "EXPIRES", "NOTE"], rows, width) : [];
}

function nameOf(peer: Peer): string {
  return peer.alias ? `${peer.alias}@${peer.workspace}` : peer.address;
}

function statusOf(peer: Peer): string {
  const presence = peer.presence === "waiting" ? "waiting for a person" : peer.presence;
  const seen = !peer.live && `seen ${roughly(Date.now() - Date.parse(peer.lastSeenAt))} ago`;
  return [presence, seen, peer.standing === "archived" && "archived"].filter(Boolean).join(", ");
}

function widthOf(ctx: ExtensionContext): number {
  return ctx.mode === "tui" ? (process.stdout.columns || 80) - MARGIN : Number.POSITIVE_INFINITY;
}
