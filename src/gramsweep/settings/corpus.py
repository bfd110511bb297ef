"""One entry of a config's `corpora:`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gramsweep.settings.text import TextSettings


def ensure_list(value: Any) -> Any:
    """Wraps a single value in a list, and maps None to the empty list."""
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


class CorpusSettings(TextSettings):
    path: Annotated[
        tuple[str, ...],
        Field(description="A file, a directory, a glob or a list."),
        BeforeValidator(ensure_list),
    ] = ()
    url: Annotated[
        str | None, Field(pattern="^https?://", description="A URL to download, instead of path.")
    ] = None
    sha256: Annotated[
        str | None, Field(pattern="^[0-9a-fA-F]{64}$", description="The download's SHA-256 checksum.")
    ] = None
    md5: Annotated[
        str | None,
        Field(
            pattern="^[0-9a-fA-F]{32}$",
            description="The download's MD5 checksum, if no SHA-256 is published.",
        ),
    ] = None

    @property
    def checksum(self) -> str:
        return (f"sha256:{self.sha256}" if self.sha256 else f"md5:{self.md5}").lower()

    def to_text_options(self) -> dict[str, Any]:
        """Returns only the text keys that the user set, since defaults are checked against the corpus."""
        return self.model_dump(mode="json", include=set(TextSettings.model_fields), exclude_unset=True)

    def get_text_settings(self) -> TextSettings:
        return TextSettings.parse(self.to_text_options())

    def check(self) -> None:
        super().check()
        if self.sha256 and self.md5:
            raise ValueError("md5: has no effect beside `sha256`; give only one checksum")
        if bool(self.path) == bool(self.url):
            raise ValueError("give either `path` or `url`")
        if bool(self.url) != bool(self.sha256 or self.md5):
            raise ValueError("`url` and its `sha256` go together; give both or neither")
        if "" in self.path or "-" in self.path:
            raise ValueError("a workflow reads its corpus from files; name them in `path`")
