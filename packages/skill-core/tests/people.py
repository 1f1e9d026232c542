"""Errors and a short way to define a skill, for the tests."""

from skill_core import Effect, SkillError, skill


class NotFound(SkillError):
    """Nobody has this id."""

    code = "people.not_found"


class Busy(SkillError):
    """The directory is shedding load."""

    code = "people.busy"
    transient = True


class Dropped(SkillError):
    """The connection broke after the request was sent."""

    code = "people.dropped"
    uncertain = True


def define(function=None, /, name="people.test", effect=Effect.READ, **options):
    if function is None:
        return lambda function: define(function, name, effect, **options)
    function.__doc__ = function.__doc__ or "Do it."
    return skill(name, effect=effect, **{"errors": NotFound | Busy | Dropped, **options})(function)


def echo(model, **options):
    async def function(args: model) -> dict:
        return args.model_dump()

    return define(function, **options)


def returning(annotation, value, **options):
    async def function() -> annotation:
        return value

    return define(function, **options)
