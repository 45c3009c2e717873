"""A user's program on the Claude Agent SDK. It prints each result: of `query`, or of a client that stays for more."""

import asyncio
import sys

from claude_agent_sdk import ClaudeSDKClient, ResultMessage, query


async def show(messages, count):
    async for message in messages:
        if isinstance(message, ResultMessage):
            print(message.result, flush=True)
            if count is not None and (count := count - 1) == 0:
                return


async def main(how, results="1"):
    if how == "query":
        await show(query(prompt="what is it?"), None)
        return
    async with ClaudeSDKClient() as client:
        await client.query("what is it?")
        await show(client.receive_messages(), int(results))


asyncio.run(main(*sys.argv[1:]))
