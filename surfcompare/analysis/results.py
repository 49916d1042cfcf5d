"""The base class of every result: named fields, given as values or as computations that run on first use."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Self, overload

from surfcompare._runtime.parallel import Executor
from surfcompare.analysis.archive import ARCHIVE_NAME, encode_archive, write_archive
from surfcompare.analysis.records import FORMAT, JsonObject, to_json
from surfcompare.analysis.saving import Writer, run_writers, save_directory
from surfcompare.analysis.serialization import StoredType, define_dataclass_type
from surfcompare.core.provenance import ProcessingStep, render_notes


@dataclass(frozen=True)
class Deferred[T]:
    """A value that ``compute`` produces when it is first read."""

    compute: Callable[[], T]


class Field[T]:
    """Declares an attribute of a `Result`. Fields are all that a saved result holds."""

    name: str

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...

    @overload
    def __get__(self, result: Result, owner: type) -> T: ...

    def __get__(self, result: Result | None, owner: type) -> Self | T:
        # The instance's own attribute takes precedence, so this runs only until a deferred value is cached.
        if result is None:
            return self
        value = result._deferred[self.name].compute()
        vars(result)[self.name] = value
        result._deferred.pop(self.name, None)
        return value


class Result(ABC):
    """Tables, maps and provenance. The constructor takes every `Field` by name, and computes nothing.

    Attributes
    ----------
    steps : tuple of ProcessingStep
        What was done to the inputs, and what was left out.
    provenance : dict
        The inputs with their checksums, the parameters and the package versions.
    input_files : tuple of Path
        The files that were read. Saving never overwrites one of them.
    """

    RECORD_NAME: ClassVar[str]
    """The name of the JSON record in a saved directory."""
    FIELD_CLASSES: ClassVar[tuple[type, ...]] = ()
    """The dataclasses and result types that the fields hold, other than those that `Serializer` knows."""

    steps = Field[tuple[ProcessingStep, ...]]()
    provenance = Field[JsonObject]()
    input_files = Field[tuple[Path, ...]]()

    def __init__(self, *, n_jobs: int | None = None, **fields: object) -> None:
        if mismatched := fields.keys() ^ set(self.list_fields()):
            raise TypeError(f"{type(self).__name__} has missing or unknown fields: {sorted(mismatched)}.")
        # Methods that compute more run on local threads, since a Dask client may be closed by then.
        self._executor = Executor(n_jobs)
        self._deferred = {name: value for name, value in fields.items() if isinstance(value, Deferred)}
        vars(self).update({name: value for name, value in fields.items() if name not in self._deferred})

    @classmethod
    def list_fields(cls) -> list[str]:
        """Return the names of the fields."""
        return [name for name in dir(cls) if isinstance(getattr(cls, name), Field)]

    @classmethod
    def list_stored_types(cls) -> list[StoredType]:
        """Return how to store this result type and its ``FIELD_CLASSES``."""
        stored_types = [StoredType(cls.__name__, cls, cls._get_fields, cls)]
        for field_class in cls.FIELD_CLASSES:
            if issubclass(field_class, Result):
                stored_types += field_class.list_stored_types()
            else:
                stored_types.append(define_dataclass_type(field_class.__name__, field_class))
        return stored_types

    def _get_fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.list_fields()}

    def __getstate__(self) -> dict[str, object]:
        # Deferred computations are closures, which cannot be sent to another process, so they run now.
        return self._get_fields() | {"_executor": self._executor, "_deferred": {}}

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what was chosen and what was left out."""
        return render_notes(self.steps)

    def to_dict(self) -> JsonObject:
        """Return the main tables and their provenance as plain lists and dictionaries.

        Returns
        -------
        dict
            What ``--json`` prints. NaN is None.

        Examples
        --------
        >>> import surfcompare as sc
        >>> result = sc.compare([1, 1, 2, 2], [1, 1, 2, 3], indices="ARI", n_spins=0)
        >>> result.to_dict()["scores"][0]["index"]
        'ARI'
        """
        return to_json(self._build_record() | {"notes": self.notes, "format": FORMAT} | self.provenance)

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the tables, maps, figures, report and JSON record to a directory that `load_result` reopens.

        Parameters
        ----------
        folder : path
            The output directory. Files of an earlier run are replaced. If any other file would be overwritten,
            nothing is written.

        Returns
        -------
        list of Path
            The files written.

        Examples
        --------
        >>> import surfcompare as sc, tempfile
        >>> result = sc.compare([1, 1, 2, 2], [1, 1, 2, 3], indices="ARI", n_spins=0)
        >>> with tempfile.TemporaryDirectory() as output_directory:
        ...     result.save(output_directory)[-1].name
        'comparison.json'
        """

        def write_files(directory: Path) -> None:
            entries = encode_archive(self, self.list_stored_types())
            writers: list[Writer] = [
                partial(write_archive, directory / ARCHIVE_NAME, entries),
                *self._list_background_writers(directory),
            ]
            run_writers(partial(self._save_files, directory), writers, self._executor.thread_count)

        return save_directory(folder, self.input_files, write_files, self.RECORD_NAME, self.to_dict())

    @abstractmethod
    def format_summary(self) -> str:
        """Return the text that the command prints."""

    @abstractmethod
    def _build_record(self) -> dict[str, object]:
        """Return this result's entries of `to_dict`, under explicit keys."""

    @abstractmethod
    def _save_files(self, directory: Path) -> None:
        """Write the tables, maps, figures and ``report.html`` into a staging directory."""

    def _list_background_writers(self, directory: Path) -> list[Writer]:
        """Return the writers of large files, which run on a second thread during `_save_files`.

        Their arguments must be computed already, and hold no pandas or matplotlib object: those are not thread-safe.
        """
        return []
