"""Where the prices come from."""

from pathlib import Path
from typing import Any

from pydantic import Field

from .reading_settings import FOR_PRICE_FILES, ReadingSettings


class DataSettings(ReadingSettings):
    prices: Path | None = Field(default=None, description="A file or folder of prices; else the download store.")
    members: Path | None = Field(default=None, description="Dated membership, with columns symbol, start and end.")
    sectors: Path | None = Field(default=None, description="Sector labels, with columns symbol and sector.")
    index: Path | None = Field(default=None, description="Closes of a published index, to show as well.")
    store: Path | None = Field(default=None, description="The download store; else one in the user's data folder.")
    offline: bool = Field(default=False, description="Never download; use the store as it is.")

    def reading(self) -> dict[str, Any]:
        """The keyword arguments that `load_panel` and `load_index` take from these settings."""
        return self.values_of(ReadingSettings)

    def list_reading(self) -> dict[str, Any]:
        """Those of them that still apply when the prices are downloaded."""
        return {name: value for name, value in self.reading().items() if name not in FOR_PRICE_FILES}
