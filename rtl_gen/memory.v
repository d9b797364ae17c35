// A memory with one write port, and one read port whose data comes two enabled cycles later.
// FILE, if given, is loaded at start-up, relative to the folder that the tool runs in.
module bayesrtl_core_memory #(
  parameter WIDTH = 1,
  parameter DEPTH = 1,
  parameter ADDRESS_BITS = 1,
  parameter STYLE = "auto",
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
  (* ram_style = STYLE, rom_style = STYLE *) reg [WIDTH-1:0] words [0:DEPTH-1];
  reg [WIDTH-1:0] fetched;

  generate if (FILE != "") begin : contents
    initial $readmemh(FILE, words);
  end endgenerate

  always @(posedge clk) begin
    if (write) words[write_address] <= write_data;
    if (read) begin
      fetched <= words[read_address];
      read_data <= fetched;
    end
  end
endmodule
