"""`ProbitTable` against `golden.Probit`."""

from typing import Any

import cocotb
from cocotb.triggers import Timer

from ...golden import IntFormat
from .common import compare, load_job, read, unpack


@cocotb.test()
async def every_entry(dut: Any) -> None:
    probit, _ = load_job()
    got = []
    for uniform in range(1 << probit.in_bits):
        dut.uniform.value = uniform
        await Timer(1, "ns")
        got += unpack(read(dut.eps), IntFormat(probit.out_bits, signed=True), 1)
    compare(got, probit.table, ["uniform word"])
