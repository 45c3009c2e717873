// Finds an agent by its profile, mentions it as Flotilla would, and prints that event and the answer that quotes it.
import { defaultSocketPolicies, makeSocketPolicyAuth, publishOne, requestOne } from "@welshman/net";
import { nprofileEncode } from "nostr-tools/nip19";
import { finalizeEvent } from "nostr-tools/pure";

const [relay, group, secret, alias, text] = process.argv.slice(2);
const sign = async (draft) => finalizeEvent(draft, Buffer.from(secret, "hex"));
defaultSocketPolicies.push(makeSocketPolicyAuth({ sign }));
const first = (filter, fits = () => true) =>
  new Promise((found) => requestOne({ relay, filters: [filter], onEvent: (event) => fits(event) && found(event) }));

const profile = await first({ kinds: [0] }, ({ content }) => JSON.parse(content).name === alias);
const asked = await sign({
  kind: 9,
  content: `nostr:${nprofileEncode({ pubkey: profile.pubkey, relays: [relay] })} ${text}`,
  tags: [["h", group], ["p", profile.pubkey, relay, alias], ["-"]],
  created_at: Math.ceil(Date.now() / 1000),
});
const { status, detail } = await publishOne({ relay, event: asked });
if (status !== "success") throw new Error(`${status}: ${detail}`);
const answer = await first({ kinds: [9], "#h": [group], "#q": [asked.id] });
console.log(JSON.stringify({ profile, asked, answer }));
process.exit();
