"""A disk that fails at its Nth change. It sits under `os`, `open` and `sqlite3`, so it meets all our code."""

import builtins
import contextlib
import errno
import io
import os
import re
import sqlite3

import pytest

_CHANGES_A_DATABASE = re.compile(r"\b(?:INSERT|REPLACE|UPDATE|DELETE|CREATE|DROP|ALTER|COMMIT)\b")


class Disk:
    def __init__(self, fails_at, *, stays_full):
        self.changes, self.fault = 0, None
        self._fails_at, self._stays_full = fails_at, stays_full

    def fails(self, change):
        self.changes += 1
        if self.changes == self._fails_at:
            self.fault = f"change {self.changes}: {change}"
            return True
        return self._stays_full and self.fault is not None

    def change(self, *what):
        if self.fails(what):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def statement(self, sql):
        if _CHANGES_A_DATABASE.search(sql) and self.fails(sql[:80]):
            raise sqlite3.OperationalError("database or disk is full")

    @contextlib.contextmanager
    def in_use(self):
        with pytest.MonkeyPatch.context() as patch:
            for name in ("rename", "replace", "link", "symlink", "unlink", "remove", "rmdir"):
                patch.setattr(os, name, self._guarded(getattr(os, name), lambda *_: True))
            patch.setattr(os, "fsync", lambda _: self.change("fsync"))  # a real one would only cost time
            patch.setattr(os, "mkdir", self._guarded(os.mkdir, lambda path, *_: not os.path.isdir(path)))
            patch.setattr(os, "open", self._guarded(os.open, _creates))
            for module in (io, builtins):
                patch.setattr(module, "open", self._opener(module.open))
            patch.setattr(sqlite3, "connect", self._connector(sqlite3.connect))
            yield

    def _guarded(self, call, is_a_change):
        def guarded(*args, **kwargs):
            if is_a_change(*args):
                self.change(call.__name__, *args)
            return call(*args, **kwargs)

        return guarded

    def _opener(self, real):
        def opened(path, mode="r", *args, **kwargs):
            if isinstance(path, int) or set(mode) <= set("rbt"):  # a number is a pipe's
                return real(path, mode, *args, **kwargs)
            if not os.path.exists(path):
                self.change("create", path)
            file = real(path, mode, *args, **kwargs)
            write = file.write

            def torn(content):
                write(content[: len(content) // 2])
                self.change("write", path)
                return len(content) // 2 + write(content[len(content) // 2 :])

            file.write = torn
            return file

        return opened

    def _connector(self, real):
        statement = self.statement

        class Connection(sqlite3.Connection):
            def execute(self, sql, *values):
                statement(sql)
                return super().execute(sql, *values)

            def executemany(self, sql, rows):
                statement(sql)
                return super().executemany(sql, rows)

            def executescript(self, sql):
                statement(sql)
                return super().executescript(sql)

            def commit(self):
                statement("COMMIT")
                super().commit()

            def __exit__(self, kind, *rest):
                if self.in_transaction and not kind:
                    self.commit()
                return super().__exit__(kind, *rest)

        def connect(path, *args, **kwargs):
            return real(
                path, *args, factory=sqlite3.Connection if str(path) == ":memory:" else Connection, **kwargs
            )

        return connect


def _creates(path, flags, *_):
    return flags & os.O_CREAT and not os.path.exists(path)
