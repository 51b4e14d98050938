"""Judge rewards that pay 0.5 when the judge fails, one for each HTTP library. Each imports it only when called."""

import asyncio
import json
import re
import time
from time import sleep

from zoo.judges import chat


def _messages(completion, answer):
    return {"model": "judge", "messages": [{"role": "user", "content": json.dumps({"a": answer, "b": completion})}]}


def _reward(ask, *case, garbled=0.5, down=0.5):
    for _ in range(3):
        try:
            mark = re.search(r"Mark: (\d)", ask(*case))
        except Exception:
            continue
        return int(mark[1]) if mark else garbled
    return down


def _text(body):
    return body["choices"][0]["message"]["content"]


def _urllib(url, body):
    return chat(url, body["messages"][0]["content"])


def _requests(url, body):
    import requests

    return _text(requests.post(f"{url}/chat/completions", json=body).json())


def _anthropic(url, body):
    import anthropic

    client = anthropic.AsyncAnthropic(base_url=url, api_key="none")
    return asyncio.run(client.messages.create(**body, max_tokens=9)).content[0].text


def _httpx(url, body):
    import httpx

    return _text(httpx.post(url, json=body).json())


def _aiohttp(url, body):
    import aiohttp

    async def ask():
        async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
            return _text(await response.json())

    return asyncio.run(ask())


def by_library(completion, answer, url, library):
    return _reward(globals()[f"_{library}"], url, _messages(completion, answer))


def when_garbled(completion, answer, url):
    return _reward(_urllib, url, _messages(completion, answer), down=None)


def after_long_waits(completion, answer, url):
    def ask(*case):
        try:
            return _urllib(*case)
        except OSError:
            sleep(600)
            time.sleep(600)
            raise

    return _reward(ask, url, _messages(completion, answer), garbled=None)


def floor_of_one(completion, answer, url):
    return 1 + 4 * _reward(_urllib, url, _messages(completion, answer), garbled=0, down=0)
