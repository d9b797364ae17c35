// A second top module, which dumps the first. Icarus has no option that does so.
module bayesrtl_waves;
  initial begin
    $dumpfile("dump.fst");
    $dumpvars(0, `BAYESRTL_TOP);
  end
endmodule
