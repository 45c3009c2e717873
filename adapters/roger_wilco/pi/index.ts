export default function rogerWilco(): void {}
