"""Turn rules about system calls into a seccomp program."""

import errno
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from seccompy import Action, ArgCmp, CmpOp, Filter, audit_arch, bpf, syscall_nr

Rule = tuple[str, int, Sequence[ArgCmp]]
"""Names of calls, the action, and the conditions. The first rule that matches decides."""

NUMBER, ARCHITECTURE = 0, 4


def bits(index: int, value: int, mask: int = 0xFFFFFFFF) -> ArgCmp:
    """A condition on an argument. The kernel ignores the upper half of an `int`, so a comparison must too."""
    return ArgCmp(index, CmpOp.MASKED_EQ, value, mask)


def fail(code: int) -> int:
    return Action.ERRNO | code


def compile_rules(rules: Iterable[Rule]) -> bytes:
    """A call that no rule matches fails as if the kernel did not have it."""
    by_number = defaultdict(list)
    for names, action, conditions in rules:
        for name in names.split():
            with suppress(ValueError):  # Arm lacks the older calls.
                by_number[syscall_nr(name)].append((action, conditions))
    free = {number for number, choices in by_number.items() if choices[0] == (Action.ALLOW, [])}
    rest = Filter(default=fail(errno.ENOSYS))
    for number in sorted(by_number.keys() - free):
        for action, conditions in by_number[number]:
            if action == Action.ALLOW:
                rest.allow(number, args=conditions)
            elif action == Action.USER_NOTIF:
                rest.notify(number, args=conditions)
            else:
                rest.errno(number, action & 0xFFFF, args=conditions)
    return _allow_ranges(free) + rest.program


def _allow_ranges(numbers: set[int]) -> bytes:
    """Allow `numbers` and fall through for others. The kernel loads ranges much faster than a rule for each call."""
    code: list[bpf.Insn] = [bpf.Load(ARCHITECTURE), bpf.Jump(bpf.BPF_JEQ, audit_arch(), None, "rest"), bpf.Load(NUMBER)]
    for number in sorted(numbers):
        if number - 1 not in numbers:
            code.append(bpf.Jump(bpf.BPF_JGEQ, number, None, "rest"))
        if number + 1 not in numbers:
            code.append(bpf.Jump(bpf.BPF_JGT, number, None, "allow"))
    code += [bpf.Ja("rest"), bpf.Ret(Action.ALLOW)]
    return bpf.assemble(code, {"allow": len(code) - 1, "rest": len(code)})
