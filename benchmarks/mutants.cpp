// Random traffic for a core, which depends on nothing that the core does: two cores behave alike
// if they print the same. It shares no code with the benches that it judges.
//
// Arguments: episodes, values a frame, bytes a value, bits a value, most idle cycles, the
// samples of one long frame, and a seed for the pauses.
// An episode is traffic that a reset cuts short, and then frames that are all answered. It prints
// a hash of the answers and of any breach of the protocol, and its cycles.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "Vcore.h"

static uint64_t values, value_bytes, value_bits, patience, pace;

struct Dice : std::mt19937_64 {
    using std::mt19937_64::mt19937_64;
    uint64_t below(uint64_t end) { return (*this)() % end; }
    bool percent(uint64_t chance) { return below(100) < chance; }
    uint64_t of_any_size(int bits) { return below(uint64_t{2} << below(bits)); }
};

struct Frame {
    std::vector<uint8_t> bytes;
    uint32_t number, seed, samples, summary, least, margin, threshold;

    explicit Frame(Dice& dice) {
        const uint64_t length = dice.percent(8) ? 1 + dice.below(3 * values) : values;
        const uint64_t density = dice.below(120), kind = dice.below(10);
        const uint64_t most = (uint64_t{1} << value_bits) - 1;
        for (uint64_t i = 0; i < length; i++) {
            uint64_t value = kind == 0 ? dice() : kind == 1 ? most : dice.below(most + 1);
            if (!dice.percent(density)) value = 0;
            for (uint64_t k = 0; k < value_bytes; k++) bytes.push_back(value >> 8 * k);
        }
        number = dice();
        seed = dice();
        samples = dice.of_any_size(dice.percent(3) ? 9 : 4);
        summary = dice.percent(60);
        least = dice.of_any_size(dice.percent(20) ? 16 : 3);
        margin = dice.of_any_size(dice.percent(20) ? 12 : 7);
        threshold = dice.below(1 << 16);
    }
};

// Pauses for a share of the time, in runs of any length.
struct Pauses {
    Dice dice;
    uint64_t share, bits, left = 0;
    bool paused = false;

    explicit Pauses(Dice& from)
        : dice(from()), share(from.percent(40) ? 0 : from.below(90)), bits(1 + from.below(10)) {}

    bool next() {
        if (!left--) paused = dice.percent(share), left = dice.of_any_size(bits);
        return paused;
    }
};

static void tick(Vcore& core) {
    core.aclk = 1;
    core.eval();
    core.aclk = 0;
}

static void reset(Vcore& core) {
    core.aresetn = core.s_axis_tvalid = 0;
    core.eval();
    tick(core);
    core.aresetn = 1;
}

struct Result {
    uint64_t hash = 0, cycles = 0;
    void add(uint64_t word) { hash = (hash ^ word ^ hash >> 29) * 0x9E3779B97F4A7C15 + 1; }
};

static Result stream(Vcore& core, const std::vector<Frame>& frames, Dice& dice, uint64_t cut) {
    Dice noise(dice() + pace);
    Pauses stalls(noise), pressure(noise);
    Result result;
    uint64_t sent = 0, answered = 0, offset = 0, bytes = 0, idle = 0, waiting = 0, words = 0;
    for (uint64_t after = 0; after < 100 && result.cycles < cut; result.cycles++) {
        if (!core.s_axis_tvalid) {  // whatever must have no effect is noise
            const uint64_t junk[3] = {noise(), noise(), noise()};
            std::memcpy(&core.s_axis_tdata, junk, BEAT_BYTES);
            core.s_axis_tuser = core.seed = junk[1];
            core.samples = core.least = core.threshold = junk[2];
            core.margin = junk[2] >> 16 & 0xFFF;
            core.summary = core.s_axis_tlast = junk[2] >> 32 & 1;
            if (!stalls.next() && sent < frames.size()) {
                const Frame& frame = frames[sent];
                bytes = std::min<uint64_t>(BEAT_BYTES, frame.bytes.size() - offset);
                std::memcpy(&core.s_axis_tdata, frame.bytes.data() + offset, bytes);
                core.s_axis_tkeep = (uint64_t{1} << bytes) - 1;
                core.s_axis_tlast = offset + bytes == frame.bytes.size();
                core.s_axis_tvalid = 1;
                if (!offset) {
                    core.s_axis_tuser = frame.number, core.seed = frame.seed;
                    core.samples = frame.samples, core.summary = frame.summary;
                    core.least = frame.least, core.margin = frame.margin;
                    core.threshold = frame.threshold;
                }
            }
        }
        core.m_axis_tready = !pressure.next();
        core.eval();
        const bool taken = core.s_axis_tvalid && core.s_axis_tready;
        const uint64_t flags = 4 | core.m_axis_tlast << 1 | core.m_axis_tuser;
        const uint64_t beat = core.m_axis_tvalid ? flags << 32 | core.m_axis_tdata : 0;
        if (waiting && beat != waiting) result.add(1);
        waiting = core.m_axis_tready ? 0 : beat;
        if (beat && core.m_axis_tready) result.add(beat), answered += core.m_axis_tlast, words++;
        idle = beat || taken ? 0 : idle + 1;
        const uint64_t samples = answered < frames.size() ? frames[answered].samples : 0;
        const bool endless = idle > (samples + 1) * patience + 100000 || words > 1000000;
        if (endless) return result.add(2), result;
        after += answered >= frames.size();
        tick(core);
        if (taken) {
            core.s_axis_tvalid = 0;
            offset += bytes;
            if (core.s_axis_tlast) sent++, offset = 0;
        }
    }
    return result;
}

int main(int, char** argv) {
    auto argument = [&](int i) { return std::strtoull(argv[i], nullptr, 10); };
    values = argument(2), value_bytes = argument(3), value_bits = argument(4);
    patience = argument(5), pace = argument(7);
    VerilatedContext context;
    Vcore core(&context);
    for (uint64_t episode = 0; episode < argument(1); episode++) {
        Dice dice(episode);
        Result result;
        for (const bool whole : {false, true}) {
            std::vector<Frame> frames;
            const uint64_t most = episode % 10 ? 4 : 70;  // the many short ones are for the resets
            for (uint64_t count = 1 + dice.below(most); count--;) frames.emplace_back(dice);
            if (whole && episode == 1) {  // for the highest bits of the totals
                frames[0].samples = argument(6), frames[0].summary = 1, frames[0].least = 0;
            }
            reset(core);
            result = stream(core, frames, dice, whole ? UINT64_MAX : dice.below(400));
        }
        std::printf("%lx %lu\n", result.hash, result.cycles);
    }
    return 0;
}
