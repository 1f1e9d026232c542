"""Model replies, built with the official SDKs' classes."""

import json

import anthropic.types as claude
import openai.types.chat as chat
import openai.types.responses as responses
from google.genai import types as gemini

APIS = ["openai", "openai-responses", "anthropic", "gemini"]


def reply_of(form, *calls, cut=False):
    """Every call has the same id, as some providers' do."""
    if form == "openai":
        made = [{"id": "c", "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for n, a in calls]
        message = {"role": "assistant", "content": "Hm.", "tool_calls": made or None}
        choice = {"index": 0, "finish_reason": "length" if cut else "stop", "message": message}
        return chat.ChatCompletion(id="r", created=1, model="m", object="chat.completion", choices=[choice])
    if form == "openai-responses":
        made = [
            {"type": "function_call", "id": "fc", "call_id": "c", "name": name, "arguments": json.dumps(args)}
            for name, args in calls
        ]
        if cut:
            made[-1]["status"] = "incomplete"
        output = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "c2ln"}, *made]
        rest = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        return responses.Response(id="r", created_at=1, model="m", object="response", output=output, **rest)
    if form == "anthropic":
        content = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]
        content += [{"type": "tool_use", "id": "c", "name": name, "input": args} for name, args in calls]
        rest = {"usage": {"input_tokens": 1, "output_tokens": 1}, "stop_reason": "max_tokens" if cut else "tool_use"}
        return claude.Message(id="r", type="message", role="assistant", model="m", content=content, **rest)
    if form == "gemini":
        parts = [gemini.Part(function_call={"id": "c", "name": name, "args": args}) for name, args in calls]
        content = gemini.Content(role="model", parts=[gemini.Part(text="Hm.", thought_signature=b"\xff\xfe"), *parts])
        return gemini.GenerateContentResponse(candidates=[gemini.Candidate(content=content)])
    return "Hm.\n" + "\n".join(f"<tool_call>{json.dumps({'name': n, 'arguments': a})}</tool_call>" for n, a in calls)
