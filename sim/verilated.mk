# Builds `program` from what Verilator wrote, faster than Verilator's own rules: its run-time
# library and its headers are compiled once, into the folder SHARED, for all designs.
#
# main.cpp holds main(). What runs every cycle gets -O1, or the level in Verilator's -CFLAGS.
VM_DEFAULT_RULES := 0
include Vcore.mk

level := $(lastword -O1 $(filter -O%,$(VM_USER_CFLAGS)))
common := -w -pthread -faligned-new -I$(VERILATOR_ROOT)/include -I$(VERILATOR_ROOT)/include/vltstd \
  $(CFG_CXXFLAGS_STD)
own := -I. $(filter-out -O%,$(VM_USER_CFLAGS))
compile = $(CXX) $(common) $(1) -include $(SHARED)/headers$(1).h

runtime := $(patsubst %,$(SHARED)/%.o,$(VM_GLOBAL_FAST) $(VM_GLOBAL_SLOW))
shared: $(runtime) $(SHARED)/headers$(level).h.gch

# Each is renamed into place, so that a killed build leaves nothing that looks finished.
.PRECIOUS: $(SHARED)/headers%.h.gch
$(SHARED)/headers%.h.gch:
	printf '#include "%s.h"\n' verilated verilated_dpi verilated_syms verilated_vpi > $(basename $@)
	$(CXX) $(common) $* -x c++-header $(basename $@) -o $@.tmp
	mv $@.tmp $@

$(runtime): $(SHARED)/%.o: | $(SHARED)/headers-O0.h.gch
	$(call compile,-O0) -c $(VERILATOR_ROOT)/include/$*.cpp -o $@.tmp
	mv $@.tmp $@

# Verilator splits a large design. A small one's files are joined: each costs half a second.
fast := $(VM_FAST) main
slow := $(VM_SLOW)
ifeq ($(VM_PARALLEL_BUILDS),1)
  objects := $(fast:=.o) $(slow:=.o)
else ifeq ($(level),-O0)
  fast += $(slow)
  objects := Vcore_fast.o
else
  objects := Vcore_fast.o Vcore_slow.o
endif

Vcore_fast.cpp Vcore_slow.cpp: Vcore_%.cpp:
	printf '#include "%s.cpp"\n' $($*) > $@

$(objects): %.o: %.cpp
	$(call compile,$(if $(filter $*,Vcore_slow $(slow)),-O0,$(level))) $(own) -c $< -o $@

program: $(objects)
	$(LINK) $(LDFLAGS) $^ $(runtime) $(LDLIBS) -o $@
