// Runs NNgen's core on an ideal AXI memory: no wait, and a beat each way in every cycle.
// The memory comes on standard input and leaves on standard output. The cycles go to stderr.
#include <cstdio>
#include <cstring>
#include <deque>
#include <vector>

#include "Vcore.h"

constexpr unsigned BEAT = 16, START = 16, BUSY = 20, PATIENCE = 50000000;
struct Burst { unsigned address, beats; };

int main() {
  std::vector<unsigned char> memory(1 << 23);
  if (!fread(memory.data(), 1, memory.size(), stdin)) return 1;
  Vcore core;
  std::deque<Burst> reads, writes;
  unsigned answers = 0, cycles = 0, first = 0;
  auto advance = [](std::deque<Burst>& bursts) {
    bursts.front().address += BEAT;
    if (!--bursts.front().beats) bursts.pop_front();
  };
  auto tick = [&] {
    core.maxi_arready = core.maxi_awready = 1;
    core.maxi_wready = !writes.empty();
    core.maxi_bvalid = answers > 0;
    if ((core.maxi_rvalid = !reads.empty())) {
      memcpy(&core.maxi_rdata[0], &memory.at(reads.front().address), BEAT);
      core.maxi_rlast = reads.front().beats == 1;
    }
    core.CLK = 0;
    core.eval();
    answers -= core.maxi_bvalid && core.maxi_bready;
    if (core.maxi_rvalid && core.maxi_rready) advance(reads);
    if (core.maxi_wvalid && core.maxi_wready) {
      memcpy(&memory.at(writes.front().address), &core.maxi_wdata[0], BEAT);
      answers += writes.front().beats == 1;
      advance(writes);
    }
    if (core.maxi_arvalid) reads.push_back({core.maxi_araddr, core.maxi_arlen + 1u});
    if (core.maxi_awvalid) writes.push_back({core.maxi_awaddr, core.maxi_awlen + 1u});
    if (!first && core.maxi_arvalid) first = cycles;
    const bool address = core.saxi_awready, data = core.saxi_wready;
    core.CLK = 1;
    core.eval();
    core.saxi_awvalid &= !address;
    core.saxi_wvalid &= !data;
    ++cycles;
  };
  for (core.RESETN = 0; cycles < 40; core.RESETN = cycles > 20) tick();
  core.saxi_awaddr = START;
  core.saxi_wstrb = 15;
  core.saxi_wdata = core.saxi_awvalid = core.saxi_wvalid = core.saxi_bready = core.saxi_rready = 1;
  while (!first && cycles < PATIENCE) tick();
  core.saxi_araddr = BUSY;
  core.saxi_arvalid = 1;
  while (!(core.saxi_rvalid && !core.saxi_rdata) && cycles < PATIENCE) tick();
  fwrite(memory.data(), 1, memory.size(), stdout);
  fprintf(stderr, "%u\n", cycles - first);
  return cycles == PATIENCE;
}
