"""Inputs and outputs."""

from typing import Annotated, Any, Literal

from pydantic import Field, GetPydanticSchema, JsonValue, WithJsonSchema
from pydantic_core.core_schema import list_schema

from skill_core import Code, Model

MaxRows = Annotated[int, Field(ge=1, le=100_000, description="Most rows to return.")]
Name = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00]*$")]
# Validating would copy every row, and so would the search for models among values of any type. The rows hold plain
# JSON, which is still checked against the schema.
Grid = Annotated[
    list[list[Any]],
    GetPydanticSchema(lambda *_: list_schema()),
    WithJsonSchema({"type": "array", "items": {"type": "array"}}),
]


class InDatabase(Model):
    database: str | None = Field(None, description="A name from postgres.list_tables. Leave out for the default.")


class Sql(InDatabase):
    sql: Code = Field(min_length=1, max_length=500_000, description="PostgreSQL SQL. Write $1, $2… for values.")
    params: list[JsonValue] = Field(
        [],
        max_length=65_535,
        description='Values for $1, $2…: scalars, lists for arrays, anything for JSON, {"base64": …} for bytea.',
    )


class Query(Sql):
    max_rows: MaxRows = 1000


class Explain(Sql):
    analyze: bool = Field(False, description="Also run the query, to report real times and row counts.")


class Execute(Sql):
    max_affected: int | None = Field(
        None, ge=0, description="Roll back if more rows change than this, counting cascades and triggers."
    )
    max_rows: MaxRows = 1000


class ListTables(InDatabase):
    schema_name: Name | None = Field(None, description="Only this schema. By default, all but the system's own.")
    contains: Name | None = Field(None, description="Only tables whose name contains this text, in any case.")
    limit: int = Field(500, ge=1, le=10_000, description="Most tables to return.")


class DescribeTable(InDatabase):
    table: Name = Field(description='As postgres.list_tables names it: orders, sales.orders or "Order Lines".')


class Column(Model):
    name: str
    type: str


class Rows(Model):
    columns: list[Column]
    rows: Grid = Field(
        description="Values in column order. numeric, and integers beyond 2^53, are strings of exact digits."
    )
    truncated: bool = Field(description="Rows were left out or values were cut: see `advice`.")
    cut_cells: list[list[int]] = Field([], description="[row, column] of each cut value, counted from 0.")
    advice: str | None = None


class Executed(Rows):
    """The committed changes, with the rows of the last statement that returned any."""

    commands: list[str] = Field(description="What the server reported for each statement, such as UPDATE 3.")
    rows_affected: int = Field(description="Rows inserted, updated or deleted, counting cascades and triggers.")


class Plan(Model):
    plan: str
    truncated: bool


class Table(Model):
    name: str = Field(description="Ready for SQL: quoted, and with its schema, where that is needed.")
    schema_name: str
    kind: Literal["table", "partitioned table", "view", "materialized view", "foreign table"]
    estimated_rows: int | None
    comment: str | None


class Tables(Model):
    tables: list[Table]
    truncated: bool
    databases: list[str] = Field(description="Other databases that the `database` argument can name.")


class TableColumn(Column):
    nullable: bool
    default: str | None = Field(description="Also how an identity or generated column gets its value.")
    enum_values: list[str] | None
    comment: str | None


class ForeignKey(Model):
    name: str
    table: str
    columns: list[str]
    referenced_table: str
    referenced_columns: list[str]
    definition: str


class Definition(Model):
    name: str
    definition: str


class Index(Definition):
    unique: bool


class TableDescription(Table):
    columns: list[TableColumn]
    primary_key: list[str]
    foreign_keys: list[ForeignKey]
    referenced_by: list[ForeignKey]
    constraints: list[Definition] = Field(description="Unique, check and exclusion constraints.")
    indexes: list[Index]
    definition: str | None = Field(description="A view's query, or a table's partition key.")
