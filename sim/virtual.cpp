// A board's top level with a serial bridge on its UART pins, and a pseudo-terminal on the bridge.
//
// Arguments: the terminal's descriptor, cycles a bit, cycles of silence after which the clock
// rests, cycles by which the bridge delays the board's bytes, seconds until the program ends.
// Standard input: `Command`s, each answered on standard output by the `Traffic` since the last.
// Its end ends the program, so the board cannot outlive its owner.
#include <poll.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <deque>
#include <vector>

#include "Vcore.h"

enum Fault : int64_t { NONE, DROP, FLIP, EXTRA, RESET };

// After `wait` more bytes in its direction, a byte meets the fault.
struct Command {
    int64_t fault, to_host, wait, value;
};

struct Traffic {
    int64_t first_cycle, last_cycle, bytes_to_board, bytes_to_host, faults;
};

static const int CYCLES_A_POLL = 1024, RESET_CYCLES = 4, CHARACTER_BITS = 10, FRAME_END = 0xc0;
static std::deque<Command> planned;
static Traffic traffic;
static int64_t cycle, reset_until;

// The characters that `byte` becomes on the way: each a start bit, a byte and a stop bit.
static std::vector<int> carried(int byte, bool to_host) {
    auto character = [](int64_t value) { return static_cast<int>(value << 1 | 1 << 9); };
    if (!traffic.bytes_to_board && !traffic.bytes_to_host) traffic.first_cycle = cycle;
    ++(to_host ? traffic.bytes_to_host : traffic.bytes_to_board);
    if (planned.empty() || planned[0].to_host != to_host || planned[0].wait--)
        return {character(byte)};
    const Command hit = planned[0];
    planned.pop_front();
    traffic.faults++;
    if (hit.fault == DROP) return {};
    if (hit.fault == FLIP) return {character(byte) ^ static_cast<int>(hit.value)};
    if (hit.fault == EXTRA) return {character(hit.value), character(byte)};
    reset_until = cycle + RESET_CYCLES;
    return {character(byte)};
}

int main(int argc, char** argv) {
    if (argc != 6) return 2;
    const int terminal = std::atoi(argv[1]);
    const double bit = std::atof(argv[2]);
    const int64_t patience = std::atoll(argv[3]), delay = std::atoll(argv[4]);
    alarm(std::atoi(argv[5]));

    VerilatedContext context;
    context.randReset(2);  // what has no initial value starts as noise, not as zero
    context.randSeed(1);
    Vcore board(&context);
    board.uart_rx = 1;

    std::deque<uint8_t> from_host;
    std::deque<int> sending;
    std::deque<std::pair<int64_t, uint8_t>> to_host;
    int sent_bits = 0, heard_bits = -1, heard = 0;
    double send_at = 0, sample_at = 0;
    int64_t active = 0;
    bool replying = false;  // a reply begins at once, and a summary may end it much later
    for (;;) {
        for (const int64_t stop = cycle + CYCLES_A_POLL; cycle < stop; cycle++) {
#ifdef RESET_LEVEL
            board.reset = (cycle < reset_until) == RESET_LEVEL;
#endif
            board.clock = 0;
            board.eval();
            board.clock = 1;
            board.eval();

            if (cycle >= send_at) {
                if (sending.empty() && !from_host.empty()) {
                    for (int character : carried(from_host[0], false)) sending.push_back(character);
                    from_host.pop_front();
                }
                board.uart_rx = sending.empty() || (sending[0] >> sent_bits & 1);
                send_at += sending.empty() ? 1 : bit;
                if (!sending.empty() && ++sent_bits == CHARACTER_BITS) {
                    sending.pop_front();
                    sent_bits = 0;
                    active = cycle;
                }
            }
            if (heard_bits < 0 && !board.uart_tx) {
                heard_bits = heard = 0;
                sample_at = cycle + bit / 2 - 1;
            } else if (heard_bits >= 0 && cycle >= sample_at) {
                heard |= board.uart_tx << heard_bits;
                sample_at += bit;
                if (++heard_bits == CHARACTER_BITS) {
                    for (int character : carried(heard >> 1 & 0xff, true))
                        to_host.emplace_back(cycle + delay, character >> 1);
                    heard_bits = -1;
                    replying = (heard >> 1 & 0xff) != FRAME_END;
                    active = traffic.last_cycle = cycle + delay;
                }
            }
        }

        std::vector<uint8_t> due;
        for (; !to_host.empty() && to_host[0].first <= cycle; to_host.pop_front())
            due.push_back(to_host[0].second);
        // What nobody reads is lost, as in a real bridge.
        if (!due.empty()) (void)!write(terminal, due.data(), due.size());

        const bool resting = from_host.empty() && sending.empty() && to_host.empty() &&
                             !replying && cycle > active + patience;
        pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {terminal, POLLIN, 0}};
        poll(sources, 2, resting ? -1 : 0);
        if (sources[0].revents) {
            Command command;
            if (read(STDIN_FILENO, &command, sizeof command) != sizeof command) return 0;
            if (command.fault != NONE) planned.push_back(command);
            if (write(STDOUT_FILENO, &traffic, sizeof traffic) < 0) return 0;
            if (command.fault == NONE) traffic = {};
        } else if (sources[1].revents) {
            uint8_t bytes[4096];
            const ssize_t count = read(terminal, bytes, sizeof bytes);
            if (count > 0) from_host.insert(from_host.end(), bytes, bytes + count);
        }
    }
}
