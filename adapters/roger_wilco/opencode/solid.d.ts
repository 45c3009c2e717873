/** OpenCode gives its own copy of this library to the plugins of its terminal. */
declare module "solid-js" {
  export function createRoot(body: (dispose: () => void) => void): void;
  export function createEffect(body: () => void): void;
}
