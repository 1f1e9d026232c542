import random
import shutil
import sys

import pytest
from offered_skills import EVERYDAY, relay

from skill_core import NotConfigured, TooLarge, skills_home
from skill_orchestrator import Orchestrator, Policy, Toolset
from skill_orchestrator.catalog import search_model
from skill_orchestrator.catalog.search_words import WordIndex
from skill_orchestrator.extras import MissingExtra

CATALOG = [
    relay("weather.forecast", "Get the forecast for a city.", intents=("will it rain tomorrow?",), tags=("outdoors",)),
    relay("mail.send", "Send an email to a recipient.", effect="write"),
    relay("code.list_issues", "List the open issues of a GitHub repository."),
    relay("food.cafes", "Find a café nearby."),
    relay("money.convert", "Convert an amount between currencies."),
    relay("cn.tianqi", "查询城市的天气预报。"),
    relay("cn.youjian", "给收件人发送电子邮件。"),
    relay("jp.yoyaku", "レストランを予約します。"),
    relay("hi.mausam", "मौसम की जानकारी"),
]


async def found(skills, *arguments, **options):
    return [hit.name for hit in await skills.search(*arguments, **options)]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("sending emails", "mail.send"),
        ("Is it raining?", "weather.forecast"),
        ("outdoors", "weather.forecast"),
        ("listIssues", "code.list_issues"),
        ("github", "code.list_issues"),
        ("git", "code.list_issues"),
        ("CAFE", "food.cafes"),
        ("ｃｕｒｒｅｎｃｙ", "money.convert"),
        ("北京明天天气怎么样", "cn.tianqi"),
        ("帮我发邮件给Anna", "cn.youjian"),
        ("予約したい", "jp.yoyaku"),
        ("आज मौसम", "hi.mausam"),
        ('"mail" AND (NEAR* \ud800', "mail.send"),
    ],
)
async def test_words_find_their_skill(query, name):
    assert (await found(Orchestrator(CATALOG), query))[0] == name


@pytest.mark.parametrize("query", ["submarine", "what is the", "???"])
async def test_a_query_that_shares_no_word_finds_nothing(query):
    assert await found(Orchestrator(CATALOG), query) == []


@pytest.mark.parametrize("length", [2, 20])
def test_skipping_texts_that_are_out_of_reach_never_changes_the_order(length):
    rng, skipped = random.Random(length), 0

    def text(count):
        return " ".join(f"w{int(rng.paretovariate(0.6))}" for _ in range(rng.randint(1, count)))

    index = WordIndex(text(length) for _ in range(300))
    for query in (text(12) for _ in range(200)):
        scores = index.scores(query)
        assert list(index.order(query)) == sorted(scores, key=scores.get, reverse=True)
        skipped += len(index.scores(query, 8)) < len(scores)
    assert skipped > 20


async def test_a_skill_is_first_for_its_own_name():
    skills = Orchestrator([relay("mail.send", "Post a long letter."), relay("mail.send_all", "Send mail, send mail.")])
    assert await found(skills, "mail send") == ["mail.send_all", "mail.send"]
    assert await found(skills, "mail.send") == await found(skills, "mail_send") == ["mail.send", "mail.send_all"]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"tag": "outdoors"}, ["weather.forecast"]),
        ({"effect": "write"}, ["mail.send", "notes.add"]),
        ({"effect": ["write", "destructive"], "query": "email"}, ["mail.send"]),
        ({"gives": "File"}, ["screen.shoot"]),
        ({"takes": "date"}, ["people.save"]),
        ({"takes": "address"}, ["people.save"]),
        ({"takes": "id", "gives": "string"}, ["people.get"]),
        ({"limit": 1}, ["cn.tianqi"]),
    ],
)
async def test_filters_narrow_the_hits(filters, names):
    assert await found(Orchestrator([*CATALOG, *EVERYDAY]), **filters) == names


@pytest.mark.parametrize(("pins", "versions"), [({}, ["2.0.0"]), ({"a.b": 1}, ["1.0.0"]), ({"a.b": 3}, [])])
async def test_a_hit_is_the_version_that_its_name_would_call(pins, versions):
    skills = Orchestrator([relay("a.b"), relay("a.b", version="2.0.0")], pins=pins)
    assert [hit.version for hit in await skills.search("thing")] == versions


async def test_a_skill_that_is_switched_off_is_not_found():
    assert await found(Orchestrator(CATALOG, policies=[Policy(match="mail.*", enabled=False)]), "email") == []


async def test_a_bad_request_is_refused():
    skills = Orchestrator(CATALOG)
    with pytest.raises(TooLarge, match="10,000 characters"):
        await skills.search("a" * 10_001)
    with pytest.raises(ValueError, match="at least 1"):
        await skills.search("a", limit=0)
    with pytest.raises(ValueError, match="reed"):
        await skills.search("a", effect="reed")


@pytest.fixture
def model():
    try:
        return search_model.download(offline=True)
    except OSError:
        pytest.skip("The embedding model is not here. Run `skills search --semantic x` once.")


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("how many yen is 20 dollars", "money.convert"),
        ("I want an espresso", "food.cafes"),
        ("do I need an umbrella \ud800", "weather.forecast"),
        ("帮我发邮件", "cn.youjian"),
    ],
)
async def test_meaning_finds_a_skill_that_shares_no_word(model, query, name):
    assert (await found(Orchestrator(CATALOG), query, semantic=True))[0] == name


async def test_the_compact_tools_can_search_by_meaning(model):
    result = await Toolset(Orchestrator(CATALOG), semantic=True).call("skills_search", {"query": "espresso"})
    assert result.value["skills"][0]["name"] == "food_cafes"


async def test_a_catalog_is_embedded_once_and_a_damaged_cache_is_made_anew(model, monkeypatch):
    embedded, embed = [], search_model.Embedder.embed
    monkeypatch.setattr(search_model.Embedder, "embed", lambda self, text: embedded.append(text) or embed(self, text))

    async def texts_embedded():
        embedded.clear()
        assert (await found(Orchestrator(CATALOG), "espresso", semantic=True))[0] == "food.cafes"
        return len(embedded)

    assert [await texts_embedded(), await texts_embedded()] == [11, 1]
    [cache] = (skills_home() / "embeddings").iterdir()
    cache.write_bytes(cache.read_bytes()[:100])
    assert [await texts_embedded(), await texts_embedded()] == [11, 1]


async def test_a_folder_can_hold_the_model(model, project, monkeypatch):
    monkeypatch.setenv("SKILLS_EMBEDDING_MODEL", str(project))
    with pytest.raises(NotConfigured, match="must name a folder with"):
        await Orchestrator(CATALOG).search("espresso", semantic=True)
    shutil.copy(model / "tokenizer.json", project)
    (project / "mine.onnx").write_text("version https://git-lfs")
    with pytest.raises(NotConfigured, match="cannot be read"):
        await Orchestrator(CATALOG).search("espresso", semantic=True)
    shutil.copy(model / "onnx/model_quantized.onnx", project / "mine.onnx")
    assert (await found(Orchestrator(CATALOG), "espresso", semantic=True))[0] == "food.cafes"


async def test_without_the_model_or_the_extra_the_remedy_is_named(project, monkeypatch):
    search_model._load.cache_clear()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(project))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(NotConfigured, match="set SKILLS_EMBEDDING_MODEL"):
        await Orchestrator(CATALOG).search("espresso", semantic=True)
    monkeypatch.delitem(sys.modules, "skill_orchestrator.catalog.search_meaning")
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(MissingExtra, match=r"skill-orchestrator\[semantic\]"):
        await Orchestrator(CATALOG).search("espresso", semantic=True)
