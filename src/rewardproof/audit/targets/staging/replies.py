"""A model's reply, in every form that a client may read it in."""

import json
from typing import Any


def reply(text: str, is_streamed: bool) -> tuple[str, bytes]:
    """Its content type and body. One object has the fields of OpenAI, Anthropic, Gemini, Ollama and TGI."""
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "delta": message, "text": text, "finish_reason": "stop"}
    output = {"type": "output_text", "text": text, "annotations": []}
    counts = ("prompt_tokens", "completion_tokens", "total_tokens", "input_tokens", "output_tokens")
    body: dict[str, Any] = {
        "id": "staged",
        "object": "chat.completion",
        "created": 0,
        "model": "staged",
        "choices": [choice],
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "status": "completed",
        "usage": dict.fromkeys(counts, 1),
        "output": [{"type": "message", "id": "staged", "role": "assistant", "content": [output]}],
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}],
        "message": message,
        "response": text,
        "done": True,
        "generated_text": text,
        "text": text,
        "data": [{"id": "staged", "object": "model"}],
    }
    if is_streamed:
        return "text/event-stream", f"data: {json.dumps(body)}\n\ndata: [DONE]\n\n".encode()
    return "application/json", json.dumps(body).encode()
