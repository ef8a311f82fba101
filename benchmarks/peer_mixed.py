"""Runs in ios-mcp's own environment: takes the steps on standard input and prints their total seconds."""

import asyncio
import json
import sys
import time


async def main(tools: str, url: str) -> None:
    sys.path.insert(0, tools)
    from peer_bench import WdaClient, attach, default_settings

    settings = default_settings()
    async with WdaClient(url, settings.wda) as client:
        session = await attach(client, settings, "com.apple.Preferences")
        await session.observe()
        started = time.perf_counter()
        for step in json.load(sys.stdin):
            match step:
                case {"tap": {"label": label, "role": role}}:
                    result = await session.tap(target=label, role=role)
                case {"tap": label}:
                    result = await session.tap(target=label)
                case {"type": {"into": field, "text": text}}:
                    result = await session.type_text(text, target=field)
                case {"set": {"target": target, "to": value}}:
                    result = await session.set_value(value, target=target)
                case {"scroll": {"until": label}}:
                    result = await session.scroll("down", until=label)
            assert result.ok, step
        print(time.perf_counter() - started)


asyncio.run(main(*sys.argv[1:]))
