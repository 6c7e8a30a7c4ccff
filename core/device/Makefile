# The hash-based verifiers alone, as libhashroot_verify.a, and an example that uses them.
# It needs only make, a C compiler and ar. docs/core.md describes the settings.

SCHEMES := xmss xmssmt hss slh-dsa
MAX_HASH_BYTES := 32
BUILD := ../../build/device
CFLAGS := -Os -fno-asynchronous-unwind-tables
LDFLAGS := -Wl,--gc-sections

TREE := tree/merkle tree/wots
SOURCES.xmss := $(TREE) xmss/hashes xmss/params xmss/verify
SOURCES.xmssmt := $(SOURCES.xmss)
SOURCES.hss := hss/hashes hss/lmots hss/params hss/verify
SOURCES.slh-dsa := $(TREE) slh_dsa/hashes slh_dsa/message slh_dsa/params slh_dsa/verify
SOURCES := status verify \
  $(addprefix hash/,hash keccak kernel kernels/cpu kernels/sha_ni lanes rows sha256 sha512 walk) \
  $(foreach scheme,$(SCHEMES),$(SOURCES.$(scheme)))

ALL_SCHEMES := xmss xmssmt hss slh-dsa
ifneq ($(if $(strip $(SCHEMES)),$(filter-out $(ALL_SCHEMES),$(SCHEMES)),none),)
$(error SCHEMES takes one or more of: $(ALL_SCHEMES))
endif
LEFT_OUT := $(shell echo $(filter-out $(SCHEMES),$(ALL_SCHEMES)) | tr a-z- A-Z_)

OBJECTS := $(sort $(SOURCES:%=$(BUILD)/%.o))
COMPILE := $(CC) -std=c11 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wvla \
  -ffunction-sections -fdata-sections -I../include -I../src \
  -DHR_LANES=1 -DHR_MAX_N=$(MAX_HASH_BYTES) $(LEFT_OUT:%=-DHR_WITHOUT_%) $(CPPFLAGS) $(CFLAGS)

.PHONY: all library FORCE

all: $(BUILD)/check_signature

library: $(BUILD)/libhashroot_verify.a

$(BUILD)/check_signature: check_signature.c $(BUILD)/libhashroot_verify.a
	$(COMPILE) $^ $(LDFLAGS) -o $@

$(BUILD)/libhashroot_verify.a: $(OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: ../src/%.c $(BUILD)/settings
	@mkdir -p $(@D)
	@$(COMPILE) -MMD -MP -c $< -o $@

# Rewritten only when it differs, so that a change of settings rebuilds everything.
$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@echo '$(COMPILE)' | cmp -s - $@ || echo '$(COMPILE)' > $@

-include $(OBJECTS:.o=.d)
