def autoknit_skewed(result: object) -> object:
    """Another value of the same type and size. It goes into the file under test, so it needs nothing from outside."""
    import copy
    import dataclasses
    import datetime
    import numbers
    import typing

    def skewed(value: typing.Any) -> typing.Any:
        kind = type(value)
        if kind is bool:
            return not value
        if isinstance(value, numbers.Number):
            return typing.cast(int, value) + 1
        if isinstance(value, (datetime.date, datetime.timedelta)):
            return value + datetime.timedelta(1)
        if kind is str and value:
            return value[:-1] + chr(ord(value[-1]) ^ 1)
        if kind in (list, tuple, set, frozenset):
            return kind(map(skewed, value))
        if kind is dict:
            return {key: skewed(inner) for key, inner in value.items()}
        if dataclasses.is_dataclass(kind):
            value = copy.copy(value)
            for field in dataclasses.fields(value):
                object.__setattr__(value, field.name, skewed(getattr(value, field.name)))
        return value

    other = skewed(result)
    # A fault that changes nothing must not pass for one that the tests have missed.
    if other == result and result not in ("", [], (), {}, set()):
        raise NotImplementedError("autoknit cannot change this result")
    return other


