# Builds `program` from what Verilator wrote, faster than Verilator's own rules: its run-time
# library and its headers are compiled once, into the folder SHARED, for all designs.
#
# main.cpp holds main(). What runs every cycle gets -O1, or the level in Verilator's -CFLAGS.
# FIRST is set while SHARED is empty.
VM_DEFAULT_RULES := 0
include Vcore.mk

library := $(VERILATOR_ROOT)/include
level := $(lastword -O1 $(filter -O%,$(VM_USER_CFLAGS)))
own := -I. $(filter-out -O%,$(VM_USER_CFLAGS))
# C++14 compiles in two thirds of the time. A Verilator that needs more refuses it in this header.
standard := $(shell $(CXX) -std=gnu++14 -E $(library)/verilatedos.h > /dev/null 2>&1 \
  && echo -std=gnu++14 || echo $(CFG_CXXFLAGS_STD))
common := -w -pthread -faligned-new -I$(library) -I$(library)/vltstd $(standard)

# Verilator splits a large design. A small one's files are joined: each costs half a second.
fast := $(VM_FAST) main
slow := $(VM_SLOW)
headers = $(SHARED)/headers$(1).h
ifeq ($(VM_PARALLEL_BUILDS),1)
  objects := $(fast:=.o) $(slow:=.o)
else ifeq ($(level),-O0)
  fast += $(slow)
  objects := Vcore_fast.o
else
  objects := Vcore_fast.o Vcore_slow.o
  ifdef FIRST  # three files do not repay two sets of precompiled headers
    headers =
  endif
endif
compile = $(CXX) $(common) $(1) $(addprefix -include ,$(call headers,$(1)))
precompiled = $(addsuffix .gch,$(call headers,$(1)))

# Every design needs the threads, so they join the main file.
parts := $(filter-out verilated_threads,$(VM_GLOBAL_FAST) $(VM_GLOBAL_SLOW))
runtime := $(parts:%=$(SHARED)/%.o)
$(SHARED)/verilated.o: joined := -include $(library)/verilated_threads.cpp
shared: $(runtime) $(call precompiled,$(level)) $(call precompiled,-O0)

# Each is renamed into place, so that a killed build leaves nothing that looks finished.
$(SHARED)/headers%.h.gch:
	printf '#include "%s.h"\n' verilated verilated_dpi verilated_syms verilated_vpi > $(basename $@)
	$(CXX) $(common) $* -x c++-header $(basename $@) -o $@.tmp
	mv $@.tmp $@

$(runtime): $(SHARED)/%.o: | $(call precompiled,-O0)
	$(call compile,-O0) $(joined) -c $(library)/$*.cpp -o $@.tmp
	mv $@.tmp $@

Vcore_fast.cpp Vcore_slow.cpp: Vcore_%.cpp:
	printf '#include "%s.cpp"\n' $($*) > $@

$(objects): %.o: %.cpp
	$(call compile,$(if $(filter $*,Vcore_slow $(slow)),-O0,$(level))) $(own) -c $< -o $@

program: $(objects)
	$(LINK) $(LDFLAGS) $^ $(runtime) $(LDLIBS) -o $@
