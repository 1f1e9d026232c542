"""The same service twice: as skills, and as a FastAPI app with a bearer token and the same models."""

import os
import secrets
from typing import Annotated, Any

from skill_core import Effect, Model, skill

COUNT = int(os.environ.get("BENCH_SKILLS", "5"))


class Row(Model):
    id: int
    name: str
    price: float
    tags: list[str]


class Rows(Model):
    rows: list[Row]


async def echo(args: Rows) -> Rows:
    """Give the rows back."""
    return args


NAMES = [f"shop.echo{number}" for number in range(COUNT)]


def fastapi_app() -> Any:
    from fastapi import Depends, FastAPI, HTTPException
    from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

    token, bearer = os.environ["SKILLS_TOKEN"], HTTPBearer()

    async def authenticate(given: Annotated[HTTPAuthorizationCredentials, Depends(bearer)]) -> None:
        if not secrets.compare_digest(given.credentials, token):
            raise HTTPException(401)

    app = FastAPI(dependencies=[Depends(authenticate)])
    for name in NAMES:
        app.post(f"/skills/{name}")(echo)
    return app


if "BENCH_PEER" not in os.environ:
    globals().update({name: skill(name, effect=Effect.READ, max_input_bytes=8 << 20)(echo) for name in NAMES})
