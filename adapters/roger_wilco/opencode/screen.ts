/** What the plugin's two halves tell each other. OpenCode runs its terminal and its server in two threads. */

/** The agent and the model that a prompt runs with. What is left out is OpenCode's default. */
export interface Choice {
  agent?: string;
  model?: { providerID: string; modelID: string };
  variant?: string;
  system?: string;
}

export type Word =
  /** From the server, when it starts or reloads. */
  | { kind: "ask" }
  /** From the server: put this session on the screen. */
  | { kind: "show"; session: string }
  /** From the terminal. With no session, it shows the empty prompt of a start or of `/new`. */
  | { kind: "showing"; session?: string }
  /** From the terminal: it has made this session for the role that it was launched in. */
  | { kind: "made"; session: string; choice: Choice };

export function listen(hear: (word: Word) => void): { say(word: Word): void; close(): void } {
  const channel = new BroadcastChannel("roger-wilco");
  channel.onmessage = ({ data }) => hear(data as Word);
  channel.unref();
  let isOpen = true;
  return {
    say: (word) => isOpen && channel.postMessage(word),
    close() {
      isOpen = false;
      channel.close();
    },
  };
}
