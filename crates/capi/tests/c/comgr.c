// The comgr interface. All of this also passes with AMD's library, but for the end.

#define _GNU_SOURCE
#ifdef AMD_HEADER
#include <amd_comgr.h>
#else
#include <wavesmith_comgr.h>
#endif

#include <unistd.h>

#include "support.h"

#define OK(call) EXPECT(amd_comgr_##call == AMD_COMGR_STATUS_SUCCESS)
#define FAILS(call) EXPECT(amd_comgr_##call == AMD_COMGR_STATUS_ERROR)
#define INVALID(call) EXPECT(amd_comgr_##call == AMD_COMGR_STATUS_ERROR_INVALID_ARGUMENT)

#define ISA "amdgcn-amd-amdhsa--gfx900"
#define SOURCE AMD_COMGR_DATA_KIND_SOURCE
#define RELOCATABLE AMD_COMGR_DATA_KIND_RELOCATABLE
#define EXECUTABLE AMD_COMGR_DATA_KIND_EXECUTABLE
#define ASSEMBLE AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE
#define LINK AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE
#define BEYOND_EVERY_VERSION 0x40

static char text[1 << 16];
static size_t text_size;

// Asks for the size and then for the bytes, as comgr's callers do, and leaves them in `text`.
#define FETCH(function, ...)                                        \
    (memset(text, 0, sizeof text),                                  \
     !amd_comgr_##function(__VA_ARGS__, &text_size, NULL) &&        \
         !amd_comgr_##function(__VA_ARGS__, &text_size, text))

static int text_is(const char *expected) {
    return text_size == strlen(expected) + 1 && !strcmp(text, expected);
}

static amd_comgr_data_set_t new_set(void) {
    amd_comgr_data_set_t set;
    OK(create_data_set(&set));
    return set;
}

static amd_comgr_action_info_t new_info(void) {
    amd_comgr_action_info_t info;
    OK(create_action_info(&info));
    OK(action_info_set_isa_name(info, ISA));
    OK(action_info_set_logging(info, true));
    return info;
}

// The set's reference is then the only one.
static void add(amd_comgr_data_set_t set, int kind, const char *name, const char *contents) {
    amd_comgr_data_t data;
    OK(create_data(kind, &data));
    OK(set_data(data, strlen(contents), contents));
    OK(set_data_name(data, name));
    OK(data_set_add(set, data));
    OK(release_data(data));
}

static size_t count(amd_comgr_data_set_t set, int kind) {
    size_t found = 99;
    OK(action_data_count(set, kind, &found));
    return found;
}

static amd_comgr_data_t member(amd_comgr_data_set_t set, int kind, size_t index) {
    amd_comgr_data_t data = {0};
    OK(action_data_get_data(set, kind, index, &data));
    return data;
}

static int has(amd_comgr_data_set_t set, int kind, const char *part) {
    return FETCH(get_data, member(set, kind, 0)) && memmem(text, text_size, part, strlen(part));
}

static void statuses_and_version(void) {
    const char *names[] = {"SUCCESS", "ERROR", "INVALID_ARGUMENT", "OUT_OF_RESOURCES"}, *name;
    for (int status = 0; status < 4; status++) {
        OK(status_string(status, &name));
        EXPECT(!strcmp(name, names[status]));
    }
    INVALID(status_string(4, &name));
    INVALID(status_string(0, NULL));
    size_t major, minor, isa_count;
    amd_comgr_get_version(&major, &minor);
    EXPECT(major == 2 && minor == 4);

    int found = 0;
    OK(get_isa_count(&isa_count));
    for (size_t index = 0; index < isa_count; index++) {
        OK(get_isa_name(index, &name));
        found += !strcmp(name, ISA);
    }
    EXPECT(found == 1);
    INVALID(get_isa_name(isa_count, &name));
}

static void data_and_sets(void) {
    amd_comgr_data_t data;
    amd_comgr_data_kind_t kind;
    amd_comgr_data_set_t first = new_set(), second = new_set();
    INVALID(create_data(AMD_COMGR_DATA_KIND_UNDEF, &data));
    INVALID(create_data(BEYOND_EVERY_VERSION, &data));
    INVALID(create_data(SOURCE, NULL));
    OK(create_data(SOURCE, &data));
    OK(get_data_kind(data, &kind));
    EXPECT(kind == SOURCE);
    INVALID(get_data(data, &text_size, NULL));
    INVALID(set_data(data, 0, "x"));
    INVALID(set_data(data, 1, NULL));
    OK(set_data(data, 3, "abc"));
    EXPECT(FETCH(get_data, data) && text_size == 3 && !strcmp(text, "abc"));
    INVALID(get_data(data, NULL, text));
    INVALID(data_set_add(first, data));
    OK(set_data_name(data, "k.s"));
    EXPECT(FETCH(get_data_name, data) && text_is("k.s"));

    // A set holds a reference, and so does whoever takes a member from it.
    OK(data_set_add(first, data));
    OK(data_set_add(first, data));
    OK(data_set_add(second, data));
    OK(release_data(data));
    EXPECT(count(first, SOURCE) == 1 && count(first, EXECUTABLE) == 0);
    EXPECT(member(first, SOURCE, 0).handle == data.handle);
    INVALID(action_data_get_data(first, SOURCE, 1, &data));
    INVALID(action_data_count(first, AMD_COMGR_DATA_KIND_UNDEF, &text_size));
    OK(data_set_remove(second, SOURCE));
    EXPECT(count(second, SOURCE) == 0);
    OK(destroy_data_set(first));
    OK(destroy_data_set(second));
    EXPECT(FETCH(get_data, data) && !strcmp(text, "abc"));
    OK(release_data(data));
}

static void action_settings(void) {
    amd_comgr_action_info_t info = new_info();
    const char *options[] = {"-g", "-I two words"};
    amd_comgr_language_t language;
    size_t option_count;
    bool logging;
    EXPECT(FETCH(action_info_get_isa_name, info) && text_is(ISA));
    INVALID(action_info_set_isa_name(info, "gfx900"));
    INVALID(action_info_set_isa_name(info, "amdgcn-amd-amdhsa--gfx1"));
    OK(action_info_set_isa_name(info, ISA ":xnack-"));
    OK(action_info_get_logging(info, &logging));
    EXPECT(logging);
    INVALID(action_info_set_language(info, BEYOND_EVERY_VERSION));
    OK(action_info_set_language(info, AMD_COMGR_LANGUAGE_LAST));
    OK(action_info_get_language(info, &language));
    EXPECT(language == AMD_COMGR_LANGUAGE_LAST);
    OK(action_info_set_working_directory_path(info, "work"));
    EXPECT(FETCH(action_info_get_working_directory_path, info) && text_is("work"));

    FAILS(action_info_get_option_list_count(info, &option_count));
    OK(action_info_set_option_list(info, options, 2));
    OK(action_info_get_option_list_count(info, &option_count));
    EXPECT(option_count == 2);
    EXPECT(FETCH(action_info_get_option_list_item, info, 1) && text_is(options[1]));
    INVALID(action_info_get_option_list_item(info, 2, &text_size, NULL));
    FAILS(action_info_get_options(info, &text_size, NULL));
    OK(action_info_set_options(info, "-g -w"));
    EXPECT(FETCH(action_info_get_options, info) && text_is("-g -w"));
    OK(destroy_action_info(info));
}

static amd_comgr_metadata_node_t child(amd_comgr_metadata_node_t map, const char *key) {
    amd_comgr_metadata_node_t node = {0};
    OK(metadata_lookup(map, key, &node));
    return node;
}

static amd_comgr_metadata_node_t item(amd_comgr_metadata_node_t list, size_t index) {
    amd_comgr_metadata_node_t node = {0};
    OK(index_list_metadata(list, index, &node));
    return node;
}

static amd_comgr_status_t join_keys(amd_comgr_metadata_node_t key, amd_comgr_metadata_node_t value,
                                    void *keys) {
    (void)value;
    EXPECT(FETCH(get_metadata_string, key));
    strcat(keys, text);
    return AMD_COMGR_STATUS_SUCCESS;
}

static void metadata_of_two_kernels(amd_comgr_data_t library) {
    amd_comgr_metadata_node_t root, node;
    amd_comgr_metadata_kind_t kind;
    size_t size;
    char keys[100] = "";
    OK(get_data_metadata(library, &root));
    OK(release_data(library));
    OK(get_metadata_kind(root, &kind));
    OK(get_metadata_map_size(root, &size));
    EXPECT(kind == AMD_COMGR_METADATA_KIND_MAP && size == 2);
    OK(iterate_map_metadata(root, join_keys, keys));
    EXPECT(!strcmp(keys, "amdhsa.kernelsamdhsa.version"));
    FAILS(metadata_lookup(root, "absent", &node));
    INVALID(get_metadata_list_size(root, &size));
    INVALID(get_metadata_string(root, &size, NULL));

    amd_comgr_metadata_node_t kernels = child(root, "amdhsa.kernels");
    OK(destroy_metadata(root));
    OK(get_metadata_list_size(kernels, &size));
    EXPECT(size == 2);
    INVALID(index_list_metadata(kernels, 2, &node));
    node = item(kernels, 1);
    EXPECT(FETCH(get_metadata_string, child(node, ".name")) && text_is("b"));
    EXPECT(FETCH(get_metadata_string, child(node, ".wavefront_size")) && text_is("64"));
    node = item(child(node, ".args"), 0);
    EXPECT(FETCH(get_metadata_string, child(node, ".is_restrict")) && text_is("1"));
}

static void assemble_and_link(void) {
    amd_comgr_action_info_t info = new_info();
    amd_comgr_data_set_t sources = new_set(), objects = new_set(), linked = new_set();
    const char *options[] = {"-Wa,-defsym,VALUE=0x61626364", "-mcode-object-version=4"};
    add(sources, SOURCE, "a.s", KERNEL("a", ".include \"body.inc\""));
    add(sources, AMD_COMGR_DATA_KIND_INCLUDE, "body.inc", "s_mov_b32 s0, VALUE\n");
    add(sources, SOURCE, "b.s", KERNEL("b", ""));
    OK(action_info_set_option_list(info, options, 2));
    OK(do_action(ASSEMBLE, info, sources, objects));
    EXPECT(count(objects, RELOCATABLE) == 2 && count(objects, AMD_COMGR_DATA_KIND_LOG) == 1);
    EXPECT(FETCH(get_data_name, member(objects, RELOCATABLE, 1)) && text_is("b.s.o"));

    OK(action_info_set_option_list(info, NULL, 0));
    OK(action_info_set_logging(info, false));
    OK(do_action(LINK, info, objects, linked));
    EXPECT(count(linked, EXECUTABLE) == 1 && count(linked, AMD_COMGR_DATA_KIND_LOG) == 0);
    EXPECT(has(linked, EXECUTABLE, "dcba"));
    amd_comgr_data_t library = member(linked, EXECUTABLE, 0);
    EXPECT(FETCH(get_data_name, library) && text_is("a.so"));
    EXPECT(FETCH(get_data_isa_name, library) && text_is(ISA));
    metadata_of_two_kernels(library);

    linked = new_set();
    OK(do_action(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_RELOCATABLE, info, objects, linked));
    EXPECT(FETCH(get_data_name, member(linked, RELOCATABLE, 0)) && text_is("a.o"));
}

static void errors_go_to_the_log(void) {
    amd_comgr_action_info_t info = new_info();
    amd_comgr_data_set_t bad = new_set(), twins = new_set(), objects = new_set(), out = new_set();
    add(bad, SOURCE, "bad.s", "s_nop 0\ns_nap 0\n");
    FAILS(do_action(ASSEMBLE, info, bad, out));
    EXPECT(count(out, RELOCATABLE) == 0 && has(out, AMD_COMGR_DATA_KIND_LOG, "bad.s:2:1: error"));

    add(twins, SOURCE, "1.s", KERNEL("k", ""));
    add(twins, SOURCE, "2.s", KERNEL("k", ""));
    OK(do_action(ASSEMBLE, info, twins, objects));
    FAILS(do_action(LINK, info, objects, out = new_set()));
    EXPECT(has(out, AMD_COMGR_DATA_KIND_LOG, "duplicate symbol: k"));

    OK(action_info_set_options(info, "--no-such-flag"));
    FAILS(do_action(LINK, info, objects, out = new_set()));
    EXPECT(has(out, AMD_COMGR_DATA_KIND_LOG, "--no-such-flag"));
    INVALID(do_action(BEYOND_EVERY_VERSION, info, twins, out));
}

static void an_action_adds_to_its_result(void) {
    amd_comgr_action_info_t info = new_info();
    amd_comgr_data_set_t first = new_set(), second = new_set(), objects = new_set();
    add(first, SOURCE, "a.s", KERNEL("a", ""));
    add(second, SOURCE, "b.s", KERNEL("b", ""));
    OK(do_action(ASSEMBLE, info, first, objects));
    OK(do_action(ASSEMBLE, info, second, objects));
    EXPECT(count(objects, RELOCATABLE) == 2 && count(objects, AMD_COMGR_DATA_KIND_LOG) == 2);
}

// AMD's library reads the variable once, so each run of this test has it either set or not.
static void the_log_is_redirected(const char *path) {
    amd_comgr_action_info_t info = new_info();
    amd_comgr_data_set_t first = new_set(), second = new_set();
    add(first, SOURCE, "first.s", "s_nap 0\n");
    add(second, SOURCE, "second.s", "s_nap 0\n");
    unlink(path);
    FAILS(do_action(ASSEMBLE, info, first, new_set()));
    OK(action_info_set_logging(info, false));
    FAILS(do_action(ASSEMBLE, info, second, new_set()));
    FILE *log = fopen(path, "r");
    EXPECT(log && fread(text, 1, sizeof text - 1, log));
    EXPECT(strstr(text, "first.s:1:1: error") && strstr(text, "second.s:1:1: error"));
}

#ifndef AMD_LIBRARY
// The numbers are those of comgr 3's header.
static void clients_of_comgr_3_are_known_by_their_inputs(void) {
    enum { LINK_TO_RELOCATABLE_3 = 6, LINK_3 = 7, ASSEMBLE_3 = 8, DISASSEMBLE_EXECUTABLE_3 = 10 };
    amd_comgr_action_info_t info = new_info();
    amd_comgr_data_set_t all = new_set(), joined = new_set(), linked = new_set();
    add(all, SOURCE, "a.s", KERNEL("a", ""));
    OK(do_action((int)ASSEMBLE_3, info, all, all));
    OK(do_action((int)LINK_TO_RELOCATABLE_3, info, all, joined));
    OK(do_action((int)LINK_3, info, joined, linked));
    EXPECT(count(linked, EXECUTABLE) == 1);
    FAILS(do_action((int)DISASSEMBLE_EXECUTABLE_3, info, linked, new_set()));

    // For comgr 2 the number 8 is a link, though the set still has its source.
    OK(do_action(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_RELOCATABLE, info, all, joined = new_set()));
    EXPECT(FETCH(get_data_name, member(joined, RELOCATABLE, 0)) && text_is("a.o"));
}

static void what_amds_library_leaves_undefined_is_a_status(void) {
    amd_comgr_action_info_t info = new_info();
    amd_comgr_data_set_t sources = new_set(), out = new_set();
    add(sources, SOURCE, "k.s", "s_endpgm");
    amd_comgr_data_t data = member(sources, SOURCE, 0);

    // A buffer that is too large gets no more than there is.
    memset(text, '#', text_size = 100);
    OK(get_data(data, &text_size, text));
    EXPECT(!memcmp(text, "s_endpgm#", 9));

    for (int kind = 0; kind <= AMD_COMGR_ACTION_LAST; kind++) {
        amd_comgr_status_t status = amd_comgr_do_action(kind, info, sources, out = new_set());
        int assembles = kind == ASSEMBLE || kind == ASSEMBLE - 2;
        EXPECT(status == (assembles ? AMD_COMGR_STATUS_SUCCESS : AMD_COMGR_STATUS_ERROR));
        EXPECT(count(out, AMD_COMGR_DATA_KIND_LOG) == 1);
    }
    OK(action_info_set_isa_name(info, "amdgpu9.42-amd-amdhsa-unknown-gfx942"));
    OK(action_info_set_isa_name(info, NULL));
    INVALID(do_action(ASSEMBLE, info, sources, out));

    OK(release_data(data));
    OK(destroy_data_set(sources));
    OK(destroy_action_info(info));
    INVALID(release_data(data));
    INVALID(destroy_data_set(sources));
    INVALID(do_action(LINK, info, out, out));
    INVALID(release_data((amd_comgr_data_t){out.handle}));
}
#endif

int main(void) {
    if (getenv("AMD_COMGR_REDIRECT_LOGS")) {
        the_log_is_redirected(getenv("AMD_COMGR_REDIRECT_LOGS"));
        return failures != 0;
    }
    statuses_and_version();
    data_and_sets();
    action_settings();
    assemble_and_link();
    errors_go_to_the_log();
    an_action_adds_to_its_result();
#ifndef AMD_LIBRARY
    clients_of_comgr_3_are_known_by_their_inputs();
    what_amds_library_leaves_undefined_is_a_status();
#endif
    return failures != 0;
}
