"""The area of the noise generators, by Yosys, beside the sampling paper's Table 2.

python benchmarks/samplers.py
"""

from bayesrtl import boards, rtl_gen

LANES = 119  # one full LFSR bank
PAPER_FORM = {"coding": "linear", "mu_bits": 8, "sigma_bits": 8, "mu_shift": 4}
BLOCKS = [
    ("Probit, 5 to 6 bits", "probit", {}, "3 LUTs, 0 flip-flops"),
    ("Central-limit generator, with its LFSR", "central-limit", {}, "12 LUTs, 11 flip-flops"),
    ("Uniform words: LFSRs and their seeding", "lfsr", {"lanes": LANES}, ""),
    ("Whole weight generator, 4-bit mu, 2-bit power-of-two sigma", "sampler", {"lanes": LANES}, ""),
    (
        "Whole weight generator, the paper's form: 8-bit mu and sigma",
        "sampler",
        {"lanes": LANES, **PAPER_FORM},
        "",
    ),
]


def main():
    print("| Block | LUTs a lane | Flip-flops a lane | DSP48E1 | The paper |\n" + "|---" * 5 + "|")
    for title, kind, parameters, paper in BLOCKS:
        verilog = rtl_gen.standalone_verilog(kind, "block", **parameters)
        used = boards.run_yosys({"block.v": verilog.encode()}, "block", dsps=False).resources
        lanes = parameters.get("lanes", 1)
        cells = f"{used.luts / lanes:.1f} | {used.flip_flops / lanes:.1f} | {used.dsps:g}"
        print(f"| {title} | {cells} | {paper} |", flush=True)


if __name__ == "__main__":
    main()
