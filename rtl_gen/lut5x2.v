// Two tables of the same five inputs in one 7-series LUT. Yosys never infers a LUT6_2.
// Simulators, which do not define SYNTHESIS, get the same tables without the vendor's library.
module bayesrtl_core_lut5x2 #(
  parameter [31:0] LOW = 0,
  parameter [31:0] HIGH = 0
) (
  input  wire [4:0] address,
  output wire [1:0] bits
);
`ifdef SYNTHESIS
  LUT6_2 #(.INIT({HIGH, LOW})) pair (
    .I0(address[0]), .I1(address[1]), .I2(address[2]), .I3(address[3]), .I4(address[4]),
    .I5(1'b1), .O5(bits[0]), .O6(bits[1])
  );
`else
  assign bits = {HIGH[address], LOW[address]};
`endif
endmodule
