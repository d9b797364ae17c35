// A memory with one write port, and one read port whose data comes two enabled cycles later.
// FILE, if given, is loaded at start-up, relative to the folder that the tool runs in.
// To load it from elsewhere, define bayesrtl_core_MEM_DIR as a string such as "../mem".
module bayesrtl_core_memory #(
  parameter WIDTH = 1,
  parameter DEPTH = 1,
  parameter ADDRESS_BITS = 1,
  parameter RAM_STYLE = "block",
  parameter ROM_STYLE = "block",
  parameter FILE = ""
) (
  input  wire                    clk,
  input  wire                    write,
  input  wire [ADDRESS_BITS-1:0] write_address,
  input  wire [WIDTH-1:0]        write_data,
  input  wire                    read,
  input  wire [ADDRESS_BITS-1:0] read_address,
  output reg  [WIDTH-1:0]        read_data
);
  (* ram_style = RAM_STYLE, rom_style = ROM_STYLE *) reg [WIDTH-1:0] words [0:DEPTH-1];
  reg [WIDTH-1:0] fetched;

  generate if (FILE != "") begin : contents
`ifdef bayesrtl_core_MEM_DIR
    initial $readmemh({`bayesrtl_core_MEM_DIR, "/", FILE}, words);
`else
    initial $readmemh(FILE, words);
`endif
  end endgenerate

  always @(posedge clk) begin
    if (write) words[write_address] <= write_data;
    if (read) begin
      fetched <= words[read_address];
      read_data <= fetched;
    end
  end
endmodule
