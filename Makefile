# Everything is written under $(BUILD). ./bootstrap installs what this needs.
BUILD ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
STRIP ?= strip
BPF_CC ?= clang

VERSION := 0.1.0
SONAME := libconvert.so.1
COMMANDS := pconv psym prec
PACKAGES := libprotobuf-c libelf libdw libzstd libisal zlib liblzma jansson yajl libtraceevent
# Only their headers are needed: xxHash is inlined, and the others are loaded on first use.
HEADER_PACKAGES := libxxhash libarchive libdebuginfod capstone

ifneq ($(filter-out clean dist uninstall,$(or $(MAKECMDGOALS),all)),)
MISSING := $(strip \
    $(foreach package,$(PACKAGES) $(HEADER_PACKAGES), \
        $(shell $(PKG_CONFIG) --exists $(package) || echo $(package))) \
    $(shell echo | $(CC) $(CPPFLAGS) -E -include libiberty/demangle.h - >/dev/null 2>&1 || \
        echo libiberty) \
    $(shell command -v protoc-c >/dev/null || echo protoc-c))
ifneq ($(MISSING),)
$(error missing: $(MISSING). On Debian and Ubuntu, ./bootstrap demo installs what the build needs)
endif
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -pthread -ldl -lm
PACKAGE_FLAGS := $(shell $(PKG_CONFIG) --cflags $(PACKAGES) $(HEADER_PACKAGES))
endif

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread \
    -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
PUBLIC := -Ilibconvert/include
PRIVATE := $(PUBLIC) -Ilibconvert -I. -I$(BUILD)/generated $(PACKAGE_FLAGS) -DVERSION='"$(VERSION)"'

find = $(sort $(shell find $1 -name node_modules -prune -o -name '$2' -print))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

HEADERS := $(wildcard libconvert/include/libconvert/*.h)
GENERATED := $(patsubst proto/%.proto,$(BUILD)/generated/%.pb-c.c,$(wildcard proto/*.proto))
EMBEDDED := $(BUILD)/generated/flamegraph.css.inc $(BUILD)/generated/flamegraph.js.inc \
    $(BUILD)/generated/source_checksum.inc $(BUILD)/generated/python_walk.inc
LIBRARY_OBJECTS := $(call objects,$(filter-out %.bpf.c,$(call find,libconvert formats,*.c))) \
    $(GENERATED:.c=.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/*_test.c))
BASH_COMPLETIONS := $(COMMANDS:%=$(BUILD)/completion/bash/%)
ZSH_COMPLETIONS := $(COMMANDS:%=$(BUILD)/completion/zsh/_%)

.PHONY: all bench coverage fuzz test test-quick test-spark lint lint-web format install uninstall dist deb portable \
    distcheck clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(COMMANDS:%=$(BUILD)/bin/%) $(BUILD)/lib/libconvert.a $(BUILD)/lib/libconvert.so \
    $(BASH_COMPLETIONS) $(ZSH_COMPLETIONS)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: proto/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=proto --c_out=$(@D) $<

# A file's bytes and a zero, as the items of a C array.
AS_ARRAY = { od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'; echo 0; }
$(BUILD)/generated/flamegraph.css.inc: formats/flamegraph/flamegraph.css
	@mkdir -p $(@D)
	$(AS_ARRAY) <$< >$@

# SVG has no modules, so they are joined into one script, each after those that it imports.
SCRIPT_MODULES := boxes labels descriptions scenes search address panels picture main
$(BUILD)/generated/flamegraph.js.inc: $(SCRIPT_MODULES:%=formats/flamegraph/script/%.js)
	@mkdir -p $(@D)
	sed '/^import /d; s/^export //' $^ | $(AS_ARRAY) >$@

# An index on disk is used only by a build of the same sources, so no change can meet a stale one.
$(BUILD)/generated/source_checksum.inc: $(call find,$(addprefix libconvert/,base io model symbols),*.[ch])
	@mkdir -p $(@D)
	@echo "\"$$(cat $^ | sha256sum)\"" >$@

# The kernel's headers lie in a folder for each processor, which Clang does not search for BPF.
BPF_FLAGS = -target bpf -Ilibconvert -Wall -Wextra -Wno-missing-field-initializers \
    -idirafter /usr/include/$(shell $(CC) -print-multiarch)
$(BUILD)/generated/python_walk.inc: libconvert/record/python/walk.bpf.c libconvert/record/python/walk.h
	@mkdir -p $(@D)
	@if $(PKG_CONFIG) --atleast-version=0.5 libbpf && \
	    echo | $(BPF_CC) -target bpf -E - >/dev/null 2>&1; then \
	    $(BPF_CC) $(BPF_FLAGS) $(filter -Werror,$(CFLAGS)) -O2 -g -fdebug-compilation-dir=. \
	        -c -o $(@:.inc=.bpf.o) $< && \
	    { printf '#define PYTHON_WALK '; $(AS_ARRAY) <$(@:.inc=.bpf.o) | tr -d ' \n'; echo; } >$@; \
	else \
	    echo "Without Clang and libbpf, prec is built without reading Python's frames." >&2; \
	    : >$@; \
	fi

# Loading two members at once stalls the processor if they were just stored apart, as a cursor's are.
TUNING := -fno-tree-slp-vectorize
COMPILE = $(CC) $(LANGUAGE) $(TUNING) -fPIC -fvisibility=hidden $1 $(CPPFLAGS) $(CFLAGS) -fno-lto -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	$(call COMPILE,$(PRIVATE))

# The commands see the public headers alone.
$(BUILD)/obj/cmd/%.o: cmd/%.c Makefile
	@mkdir -p $(@D)
	$(call COMPILE,$(PUBLIC) -Icmd $(PACKAGE_FLAGS))

$(BUILD)/obj/%.o: %.c Makefile | $(GENERATED) $(EMBEDDED)
	@mkdir -p $(@D)
	$(call COMPILE,$(PRIVATE))

# One object with its hidden symbols made local, so that they cannot clash with a program's.
$(BUILD)/lib/libconvert.a: $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $(BUILD)/obj/libconvert.o $^
	$(OBJCOPY) --localize-hidden $(BUILD)/obj/libconvert.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/libconvert.o

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) libconvert/libconvert.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
	    -Wl,--version-script=libconvert/libconvert.map -o $@ $(LIBRARY_OBJECTS) $(LIBS)

$(BUILD)/lib/libconvert.so: $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/bin/%: $$(call objects,$$(wildcard cmd/$$*/*.c cmd/common/*.c)) $(BUILD)/lib/libconvert.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/completion/bash/%: completion/bash
	@mkdir -p $(@D)
	sed 's/@COMMAND@/$*/g' $< >$@

$(BUILD)/completion/zsh/_%: completion/zsh
	@mkdir -p $(@D)
	sed 's/@COMMAND@/$*/g' $< >$@

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

FUZZ_TARGETS := $(call objects,$(addprefix tests/fuzz/,targets.c readers.c symbols.c unwinding.c))

$(BUILD)/tests/replay $(BUILD)/tests/fuzzer: $(BUILD)/tests/%: $(BUILD)/obj/tests/fuzz/%.o \
    $(FUZZ_TARGETS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/failing-%: $$(call objects,$$(wildcard cmd/$$*/*.c cmd/common/*.c)) \
    $(BUILD)/obj/tests/fuzz/failing_malloc.o $(BUILD)/lib/libconvert.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

fuzz: all $(BUILD)/tests/replay
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang LDFLAGS='$(SANITIZE) -fsanitize=fuzzer' \
	    CFLAGS='-O1 -g -fno-omit-frame-pointer $(SANITIZE) -fsanitize=fuzzer-no-link' \
	    $(BUILD)/fuzz/tests/fuzzer
	PCONV_BUILD=$(BUILD) $(PYTHON) -B tests/fuzz/run.py $(or $(FUZZ_SECONDS),600) $(TARGETS)

test: all $(UNIT_TESTS) $(addprefix $(BUILD)/tests/,replay failing-pconv failing-psym)
	PCONV_BUILD=$(BUILD) $(PYTHON) -m pytest $(or $(TESTS),tests)

QUICK_TESTS := tests/test_unit.py tests/process tests/transform/test_filters.py \
    tests/batch/test_batch_neighbours.py tests/cmd/test_psym.py tests/convert/test_summary.py \
    tests/formats/test_committed_recordings.py tests/formats/test_round_trips.py \
    tests/ingest/test_every_input.py tests/io/test_text_damage.py \
    tests/model/test_function_identity.py tests/project/test_layers.py \
    tests/record/test_call_graphs.py tests/symbolize/test_kernel_addresses.py \
    tests/symbols/test_elf.py tests/symbols/test_jit_crafted.py tests/unwind \
    tests/views/test_summed_outputs.py

test-quick:
	$(MAKE) test TESTS='$(QUICK_TESTS)'

# Damage at random and failed allocations reach lines without asserting their values.
coverage:
	-find $(BUILD)/coverage -name '*.gcda' -delete
	$(MAKE) BUILD=$(BUILD)/coverage CC=gcc CFLAGS='-O1 --coverage -fprofile-update=atomic' \
	    TESTS='tests --ignore=tests/fuzz/test_fuzz.py --ignore=tests/convert/test_without_memory.py' test
	gcovr --filter libconvert/ --filter formats/ --fail-under-line 90 $(BUILD)/coverage/obj

bench: all
	PCONV_BUILD=$(BUILD) $(PYTHON) -B bench/run.py $(BENCHMARKS)

test-spark: all
	BUILD=$(BUILD) examples/spark/check

LINTED_C = $(filter-out libconvert/%.bpf.c,$(call find,libconvert formats cmd packaging tests testdata,*.c)) \
    $(filter-out %.bpf.c,$(wildcard examples/*.c))
FORMATTED = $(sort $(LINTED_C) $(call find,libconvert,*.bpf.c) \
    $(call find,libconvert formats cmd tests,*.h) $(call find,tests bench,*.cc) \
    $(wildcard examples/*.[ch]))

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(call find,libconvert formats cmd,*.h) | $(GENERATED) $(EMBEDDED)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(LANGUAGE) $(PRIVATE) -Icmd 2>$@.log || { cat $@.log; false; }
	@touch $@

lint-web:
	tests/browser/node_modules/.bin/eslint --max-warnings 0 --config tests/browser/eslint.config.js \
	    formats/flamegraph/script/*.js formats/flamegraph/*.css tests/browser/*.js

lint: lint-web $(BASH_COMPLETIONS) $$(patsubst %.c,$(BUILD)/tidy/%.ok,$$(LINTED_C))
	clang-format --dry-run --Werror $(FORMATTED)
	shellcheck bootstrap .ci/run testdata/record testdata/*/record testdata/python/draw \
	    packaging/deb packaging/dist packaging/distcheck packaging/portable \
	    packaging/check-portable packaging/loaded-libraries examples/spark/check \
	    libconvert/record/python/derive-layouts
	shellcheck --shell=bash $(BASH_COMPLETIONS)
	flake8 tests bench examples
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy $(call find,bench examples,*.py)
	mandoc -Tlint -Wwarning man/*.[0-9]

format:
	clang-format -i $(FORMATTED)

TO_PREFIX = $(DESTDIR)$(PREFIX)
TO_LIB = $(DESTDIR)$(LIBDIR)
TO_MAN = $(TO_PREFIX)/share/man
TO_BASH = $(TO_PREFIX)/share/bash-completion/completions
TO_ZSH = $(DESTDIR)$(ZSHDIR)

install: all
	install -D -t $(TO_PREFIX)/bin $(COMMANDS:%=$(BUILD)/bin/%)
	install -D -m 644 -t $(TO_LIB) $(BUILD)/lib/libconvert.a $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $(TO_LIB)/libconvert.so
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
	    -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(strip $(LIBS))|' packaging/libconvert.pc.in | \
	    install -D -m 644 /dev/stdin $(TO_LIB)/pkgconfig/libconvert.pc
	install -D -m 644 -t $(TO_PREFIX)/include/libconvert $(HEADERS)
	install -D -m 644 -t $(TO_MAN)/man1 $(COMMANDS:%=man/%.1)
	install -D -m 644 -t $(TO_MAN)/man3 man/libconvert.3
	install -D -m 644 -t $(TO_MAN)/man5 man/pconv-formats.5
	install -D -m 644 -t $(TO_BASH) $(BASH_COMPLETIONS)
	install -D -m 644 -t $(TO_ZSH) $(ZSH_COMPLETIONS)

# Folders such as bin stay, because other software shares them.
uninstall:
	rm -f $(COMMANDS:%=$(TO_PREFIX)/bin/%) $(COMMANDS:%=$(TO_MAN)/man1/%.1)
	rm -f $(COMMANDS:%=$(TO_BASH)/%) $(COMMANDS:%=$(TO_ZSH)/_%)
	rm -f $(addprefix $(TO_LIB)/,libconvert.a libconvert.so $(SONAME) pkgconfig/libconvert.pc)
	rm -f $(TO_MAN)/man3/libconvert.3 $(TO_MAN)/man5/pconv-formats.5
	rm -rf $(TO_PREFIX)/include/libconvert

dist:
	packaging/dist $(BUILD) pconv-$(VERSION)

deb: all
	MAKE='$(MAKE)' CC='$(CC)' STRIP='$(STRIP)' packaging/deb $(BUILD) $(VERSION) $(SONAME)

portable: all
	CC='$(CC)' STRIP='$(STRIP)' packaging/portable $(BUILD) $(VERSION) $(COMMANDS)

distcheck: dist
	MAKE='$(MAKE)' CC='$(CC)' packaging/distcheck $(BUILD)/pconv-$(VERSION).tar.gz

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj $(BUILD)/generated -name '*.d' 2>/dev/null)
