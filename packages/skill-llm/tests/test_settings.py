import subprocess
import sys

import pytest

from skill_llm import complete


async def test_a_call_may_name_the_default_model_or_an_allowed_one(server, connect):
    runtime = await connect(allowed_models=["ollama:llama*"])
    for model in ("openai:some-model", "ollama:llama3.2:1b"):
        answer = await runtime.call(complete, {"messages": [{"role": "user", "content": "Hi"}], "model": model})
        assert f"{answer.unwrap().provider}:{server.requests[-1].json['model']}" == model


@pytest.mark.parametrize(
    "model", ["openai:dearer", "some-model", "gemini:flash/../pro", "gemini:flash?alt=sse", "gemini:flash\n"]
)
async def test_any_other_model_is_refused_with_the_choices(model, server, ask):
    error = (await ask(settings={"allowed_models": ["gemini:flash*"]}, model=model)).error
    assert (error.code, error.details) == ("llm.model_not_allowed", {"allowed": ["openai:some-model", "gemini:flash*"]})
    assert server.requests == []


@pytest.mark.parametrize("typed", ["ollama:a, ollama:b", "ollama:a,ollama:b,", '["ollama:a", "ollama:b"]'])
async def test_allowed_models_may_be_typed_with_commas_or_as_json(typed, ask, monkeypatch):
    monkeypatch.setenv("SKILL_LLM_ALLOWED_MODELS", typed)
    assert (await ask(model="ollama:c")).error.details["allowed"][1:] == ["ollama:a", "ollama:b"]


async def test_the_token_ceiling_is_the_default_and_the_most(server, ask):
    assert (await ask(settings={"max_tokens": 100})).ok
    error = (await ask(settings={"max_tokens": 100}, max_tokens=101)).error
    assert (error.code, "at most 100" in error.message) == ("invalid_input", True)
    assert [request.json["max_completion_tokens"] for request in server.requests] == [100]


@pytest.mark.parametrize(
    ("provider", "settings", "remedy"),
    [
        ("openai", {"model": None}, "SKILL_LLM_MODEL"),
        ("openai", {"model": "gpt-5"}, "SKILL_LLM_MODEL"),
        ("gemini", {"gemini_api_key": None}, "SKILL_LLM_GEMINI_API_KEY"),
        ("openai", {"openai_api_key": "pasted\u200b"}, "SKILL_LLM_OPENAI_API_KEY"),
        ("compatible", {"compatible_url": None}, "SKILL_LLM_COMPATIBLE_URL"),
    ],
)
async def test_a_missing_or_unusable_setting_is_named(provider, settings, remedy, ask):
    error = (await ask(provider, settings)).error
    assert error.code == "not_configured"
    assert remedy in error.message


@pytest.mark.parametrize(("provider", "extra"), [("anthropic", "anthropic"), ("compatible", "openai")])
async def test_a_missing_sdk_names_the_extra(provider, extra, ask, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    error = (await ask(provider)).error
    assert (error.code, f"skill-llm[{extra}]" in error.message) == ("not_configured", True)


async def test_a_conversation_must_end_with_the_user(ask):
    error = (await ask(messages=[{"role": "assistant", "content": "Hi"}])).error
    assert (error.code, "role user" in error.message) == ("invalid_input", True)


def test_importing_the_package_loads_no_model_library():
    code = "import sys, skill_llm; print({'pydantic_ai', 'httpx2', 'jsonschema_rs'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_a_key_read_from_a_file_works_with_its_line_ending(server, ask):
    (await ask(settings={"openai_api_key": " from-a-file\r\n"})).unwrap()
    assert server.requests[0].headers["authorization"] == "Bearer from-a-file"
