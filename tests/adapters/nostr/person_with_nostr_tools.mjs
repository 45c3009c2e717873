// Finds an agent by its profile, mentions it as Buzz would, and prints that event and the answer in its thread.
import { finalizeEvent } from "nostr-tools/pure";
import { npubEncode } from "nostr-tools/nip19";
import { Relay } from "nostr-tools/relay";

const [url, group, secret, alias, text] = process.argv.slice(2);
const sign = async (draft) => finalizeEvent(draft, Buffer.from(secret, "hex"));
const signed = (kind, content, ...tags) =>
  sign({ kind, content, tags: [["h", group], ...tags], created_at: Math.ceil(Date.now() / 1000) });

const relay = await Relay.connect(url);
const first = (filter, fits = () => true) =>
  new Promise((found) => relay.subscribe([filter], { onevent: (event) => fits(event) && found(event) }));

const join = await signed(9021, "");
await relay.publish(join).then(
  () => Promise.reject(new Error("The relay asked for no authentication.")),
  () => relay.auth(sign),
);
await relay.publish(join);

const profile = await first({ kinds: [0] }, ({ content }) => JSON.parse(content).name === alias);
const asked = await signed(9, `nostr:${npubEncode(profile.pubkey)} ${text}`, ["p", profile.pubkey]);
await relay.publish(asked);
const answer = await first({ kinds: [9], "#h": [group], "#e": [asked.id] });
console.log(JSON.stringify({ profile, asked, answer }));
process.exit();
