/** What the plugin's two halves tell each other. OpenCode runs its terminal and its server in two threads. */

/** The agent and the model that a prompt runs with. What is left out is OpenCode's default. */
export interface PromptSettings {
  agent?: string;
  model?: { providerID: string; modelID: string };
  variant?: string;
  system?: string;
}

export type ThreadMessage =
  /** From the server, when it starts or reloads. */
  | { kind: "ask" }
  /** From the server: put this session on the screen. */
  | { kind: "show"; session: string }
  /** From the terminal. With no session, it shows the empty prompt of a start or of `/new`. */
  | { kind: "showing"; session?: string }
  /** From the terminal: it has made this session for the role that it was launched in. */
  | { kind: "made"; session: string; settings: PromptSettings };

export function listen(onMessage: (message: ThreadMessage) => void): {
  post(message: ThreadMessage): void;
  close(): void;
} {
  const channel = new BroadcastChannel("roger-wilco");
  channel.onmessage = ({ data }) => onMessage(data as ThreadMessage);
  channel.unref();
  let isOpen = true;
  return {
    post: (message) => isOpen && channel.postMessage(message),
    close() {
      isOpen = false;
      channel.close();
    },
  };
}
