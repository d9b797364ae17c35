// Streams frames through a core as fast as it takes them, and counts cycles.
//
// Arguments: seed, samples, first input's number, frames, bytes a frame, most idle cycles, and
// the ports summary, least, margin and threshold.
// Standard input: the frames' bytes.
// Standard output: 64-bit words. For each frame, its outputs and then the cycle of its last
// beat, counted so that the first input beat is cycle 1.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "Vcore.h"

static int fail(const char* reason) {
    std::fprintf(stderr, "%s\n", reason);
    return 1;
}

static void put(int64_t word) { std::fwrite(&word, sizeof word, 1, stdout); }

int main(int argc, char** argv) {
    if (argc != 11) return fail("ten arguments are needed");
    auto argument = [&](int i) { return std::strtoull(argv[i], nullptr, 10); };
    const uint64_t first = argument(3), frames = argument(4), patience = argument(6);
    std::vector<uint8_t> frame(argument(5));

    VerilatedContext context;
    context.randReset(2);  // what has no initial value starts as noise, not as zero
    context.randSeed(1);
    Vcore core(&context);
    core.seed = argument(1);
    core.samples = argument(2);
    core.summary = argument(7);
    core.least = argument(8);
    core.margin = argument(9);
    core.threshold = argument(10);
    core.m_axis_tready = 1;
    core.s_axis_tvalid = 0;
    core.aresetn = 0;
    for (int level : {0, 1}) {
        core.aclk = level;
        core.eval();
    }
    core.aresetn = 1;

    uint64_t loaded = 0, answered = 0, idle = 0;
    size_t offset = frame.size();
    for (int64_t cycle = 0; answered < frames;) {
        if (offset == frame.size() && loaded < frames) {
            if (!std::fread(frame.data(), frame.size(), 1, stdin)) return fail("input ended early");
            core.s_axis_tuser = first + loaded++;
            offset = 0;
        }
        const size_t bytes = std::min<size_t>(BEAT_BYTES, frame.size() - offset);
        std::memcpy(&core.s_axis_tdata, frame.data() + offset, bytes);
        core.s_axis_tkeep = (uint64_t{1} << bytes) - 1;
        core.s_axis_tlast = offset + bytes == frame.size();
        core.s_axis_tvalid = bytes > 0;
        core.aclk = 0;
        core.eval();

        const bool taken = core.s_axis_tvalid && core.s_axis_tready;
        if (taken) offset += bytes;
        if (taken || cycle) cycle++;
        if (core.m_axis_tvalid) {
            if (core.m_axis_tuser) return fail("the core flagged a frame of the right length");
            put(static_cast<int32_t>(core.m_axis_tdata));
            idle = 0;
            if (core.m_axis_tlast) {
                put(cycle);
                std::fflush(stdout);
                answered++;
            }
        } else if (++idle > patience) {
            return fail("the core hung");
        }
        core.aclk = 1;
        core.eval();
    }
    return 0;
}
