// One of several registers that share a wide load. Synthesis must not merge it with its twins.
module bayesrtl_core_copy #(
  parameter WIDTH = 1
) (
  input  wire             clk,
  input  wire [WIDTH-1:0] d,
  output wire [WIDTH-1:0] q
);
  (* keep = "true" *) reg [WIDTH-1:0] held = 0;
  (* keep *) always @(posedge clk) held <= d;
  assign q = held;
endmodule
