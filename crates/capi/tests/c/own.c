// wavesmith's own C interface.

#define _GNU_SOURCE
#include <pthread.h>
#include <wavesmith.h>

#include "support.h"

#define OK(call) EXPECT(wavesmith_##call == WAVESMITH_OK)
#define REFUSED(call) EXPECT(wavesmith_##call == WAVESMITH_ERROR_INPUT)
#define BAD_ARGUMENT(call) EXPECT(wavesmith_##call == WAVESMITH_ERROR_ARGUMENT)
#define FLAGS(...) ((const char *[]){__VA_ARGS__, NULL})
#define TEXT(text) (&(wavesmith_input){"k.s", text, sizeof text - 1})

static wavesmith_input output(wavesmith_result result) {
    wavesmith_input bytes = {"output", "", 0};
    OK(result_output(result, &bytes.data, &bytes.size));
    return bytes;
}

static bool same(wavesmith_input left, wavesmith_input right) {
    return left.size == right.size && !memcmp(left.data, right.data, left.size);
}

static bool has(wavesmith_result result, const char *part) {
    return memmem(output(result).data, output(result).size, part, strlen(part));
}

static bool logs(wavesmith_result result, const char *part) {
    const char *log = "";
    OK(result_log(result, &log));
    return strstr(log, part);
}

static wavesmith_input code_object(const char *target) {
    wavesmith_result built;
    OK(build(TEXT(KERNEL("k", "")), target, NULL, &built));
    return output(built);
}

static void building_is_assembling_and_linking(void) {
    wavesmith_result object, linked;
    OK(assemble(TEXT(KERNEL("k", "")), "gfx900", NULL, &object));
    wavesmith_input objects[] = {output(object), output(object)};
    OK(link(objects, 1, NULL, &linked));
    EXPECT(same(output(linked), code_object("gfx900")));
    OK(link(objects, 1, FLAGS("--build-id=0x616263646566"), &linked));
    EXPECT(has(linked, "abcdef"));
    REFUSED(link(objects, 2, NULL, &linked));
    EXPECT(logs(linked, "duplicate symbol: k"));
}

static void targets_and_flags(void) {
    wavesmith_result result;
    OK(build(TEXT(".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n"), NULL, NULL, NULL));
    REFUSED(build(TEXT("s_endpgm"), NULL, NULL, NULL));
    REFUSED(build(TEXT("s_endpgm"), "gfx1", NULL, &result));
    EXPECT(logs(result, "gfx1"));
    REFUSED(build(TEXT("s_endpgm"), "gfx900", FLAGS("-mfast"), &result));
    EXPECT(logs(result, "-mfast"));
    OK(accepts(".amdgcn_target \"amdgcn-amd-amdhsa--gfx900:xnack-\"", "gfx900",
               FLAGS("-mno-xnack", "--rocm-path=."), NULL));
    OK(build(TEXT("s_mov_b32 s0, X"), "gfx900", FLAGS("-defsym", "X=0x61626364"), &result));
    EXPECT(has(result, "dcba"));

    OK(accepts("v_fmac_f32 v0, v1, v2", "gfx906", NULL, NULL));
    REFUSED(accepts("v_fmac_f32 v0, v1, v2", "gfx900", NULL, NULL));
    REFUSED(accepts("v_cmp_eq_u32 vcc, v0, v1", "gfx1100", NULL, NULL));
    OK(accepts("v_cmp_eq_u32 vcc, v0, v1", "gfx1100", FLAGS("-mwavefrontsize64"), NULL));
    BAD_ARGUMENT(accepts("s_endpgm", "gfx1", NULL, NULL));
}

static void diagnostics_have_fields(void) {
    wavesmith_result result;
    wavesmith_diagnostic found;
    size_t count;
    REFUSED(build(TEXT("s_nop 0\n  s_nap 0\n"), "gfx942", NULL, &result));
    OK(result_diagnostic_count(result, &count));
    OK(result_diagnostic(result, 0, &found));
    EXPECT(count == 1 && found.is_error && found.line == 2 && found.column == 3);
    EXPECT(!strcmp(found.file, "k.s") && strstr(found.message, "s_nap"));
    EXPECT(output(result).size == 0 && logs(result, "k.s:2:3: error"));
    BAD_ARGUMENT(result_diagnostic(result, 1, &found));

    OK(build(TEXT(".warning \"careful\""), "gfx942", NULL, &result));
    EXPECT(logs(result, "warning: careful"));
    OK(build(TEXT(".warning \"careful\""), "gfx942", FLAGS("-w"), &result));
    EXPECT(!logs(result, "careful"));
}

static void bundles_and_listings(void) {
    wavesmith_input parts[] = {code_object("gfx900"), code_object("gfx906")};
    wavesmith_result result, again;
    OK(bundle(parts, 2, FLAGS("--compress"), &result));
    wavesmith_input bundle = output(result);
    EXPECT(!memcmp(bundle.data, "CCOB", 4));
    OK(unbundle(&bundle, "gfx906:xnack-", NULL, &result));
    EXPECT(same(output(result), parts[1]));
    REFUSED(unbundle(&bundle, "gfx942", NULL, NULL));
    OK(inspect(&bundle, NULL, &result));
    EXPECT(has(result, "\"target\": \"gfx906\"") && has(result, "\"name\": \"k\""));

    OK(disassemble(&bundle, FLAGS("-mcpu=gfx900"), &result));
    wavesmith_input listing = output(result);
    EXPECT(strlen(listing.data) == listing.size);
    OK(build(&listing, NULL, NULL, &again));
    EXPECT(has(again, "k.kd"));
    REFUSED(disassemble(&listing, NULL, NULL));
}

#define HASTY "ds_read_b32 v1, v0\nv_add_f32 v2, v1, v1\n"

static void a_missing_wait_is_found_and_repaired(void) {
    wavesmith_result result;
    REFUSED(check(TEXT(HASTY), "gfx942", NULL, &result));
    EXPECT(logs(result, "k.s:2:") && logs(result, "wait-missing"));
    OK(check(TEXT(HASTY), "gfx942", FLAGS("--allow=wait-missing"), NULL));
    OK(build(TEXT(KERNEL("k", HASTY)), "gfx900", NULL, &result));
    wavesmith_input built = output(result);
    REFUSED(check(&built, NULL, NULL, NULL));
    OK(fix(TEXT(HASTY), "gfx942", NULL, &result));
    EXPECT(has(result, "v0\ns_waitcnt lgkmcnt(0)\nv_add_f32"));
}

// out[lane] = lane + addend
#define FILL                                                            \
    "s_load_dwordx2 s[2:3], s[0:1], 0\ns_load_dword s4, s[0:1], 8\n"    \
    "s_waitcnt lgkmcnt(0)\nv_add_u32 v1, s4, v0\nv_lshlrev_b32 v0, 2, v0\n" \
    "global_store_dword v0, v1, s[2:3]"

static void a_kernel_runs(void) {
    wavesmith_result result;
    OK(build(TEXT(KERNEL("k", FILL)), "gfx900", NULL, &result));
    wavesmith_input code = output(result);
    uint32_t out[3] = {0}, addend = 40;
    wavesmith_argument arguments[] = {{WAVESMITH_BUFFER_IN_OUT, out, sizeof out},
                                      {WAVESMITH_VALUE, &addend, sizeof addend}};
    wavesmith_launch launch = {.groups = {1, 1, 1}, .group_size = {3, 1, 1}, .strict = true};
    OK(run(&code, &launch, arguments, 2, NULL));
    EXPECT(out[0] == 40 && out[1] == 41 && out[2] == 42);
    launch.group_size[0] = 4;
    REFUSED(run(&code, &launch, arguments, 2, &result));
    EXPECT(logs(result, "global_store_dword"));
    BAD_ARGUMENT(run(&code, NULL, arguments, 2, NULL));
}

static void save(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    EXPECT(file && fwrite(data, 1, size, file) == size && !fclose(file));
}

#define HSAIL(BODY) "module &m:1:0:$full:$large:$default;\nkernel &k() {\n" BODY "\n};\n"

static void hsail_modules(void) {
    const char *text = HSAIL("ret;");
    wavesmith_hsail_module module, others[3];
    wavesmith_input brig = {0}, again = {0};
    wavesmith_result result;
    OK(hsail_from_string(text, &module, NULL));
    OK(hsail_validate(module, NULL));
    OK(hsail_brig(module, &brig.data, &brig.size));
    EXPECT(!memcmp(brig.data, "HSA BRIG", 8) && (uintptr_t)brig.data % 16 == 0);

    save("own.hsail", text, strlen(text));
    save("own.brig", brig.data, brig.size);
    OK(hsail_from_text_file("own.hsail", &others[0], NULL));
    OK(hsail_from_brig_file("own.brig", &others[1], NULL));
    OK(hsail_from_brig(&brig, &others[2], NULL));
    for (int index = 0; index < 3; index++) {
        OK(hsail_brig(others[index], &again.data, &again.size));
        EXPECT(same(brig, again));
        OK(hsail_disassemble(others[index], &result));
        EXPECT(has(result, "kernel &k()"));
        OK(hsail_destroy(others[index]));
    }
    REFUSED(hsail_from_brig_file("own.hsail", &module, NULL));
    EXPECT(!remove("own.hsail") && !remove("own.brig"));
    REFUSED(hsail_from_text_file("own.hsail", &module, &result));
    EXPECT(module.handle == 0 && logs(result, "own.hsail"));

    OK(hsail_from_string(HSAIL("add_u32 $d0, 1, 2;"), &module, NULL));
    REFUSED(hsail_validate(module, &result));
    EXPECT(logs(result, "<input>:3:"));
    BAD_ARGUMENT(hsail_validate(others[0], NULL));
    BAD_ARGUMENT(hsail_destroy(others[0]));
    BAD_ARGUMENT(hsail_from_string(NULL, &module, NULL));
    BAD_ARGUMENT(hsail_from_string(text, NULL, NULL));
}

static void null_and_stale_arguments_are_a_status(void) {
    wavesmith_result result = {1};
    const char *log;
    BAD_ARGUMENT(build(NULL, "gfx900", NULL, &result));
    EXPECT(result.handle == 0);
    BAD_ARGUMENT(build(&(wavesmith_input){NULL, NULL, 4}, "gfx900", NULL, NULL));
    BAD_ARGUMENT(build(TEXT(""), "\xff", NULL, NULL));
    BAD_ARGUMENT(link(NULL, 1, NULL, NULL));
    BAD_ARGUMENT(link(NULL, 0, NULL, NULL));
    OK(build(&(wavesmith_input){NULL, NULL, 0}, "gfx900", NULL, &result));
    BAD_ARGUMENT(result_log(result, NULL));
    BAD_ARGUMENT(hsail_destroy((wavesmith_hsail_module){result.handle}));
    OK(result_destroy(result));
    BAD_ARGUMENT(result_log(result, &log));
    BAD_ARGUMENT(result_destroy(result));
    EXPECT(strstr(wavesmith_status_string(WAVESMITH_ERROR_ARGUMENT), "stale"));
}

static void *build_again(void *expected) {
    for (int round = 0; round < 50; round++) {
        EXPECT(same(code_object("gfx900"), *(wavesmith_input *)expected));
    }
    return NULL;
}

static void threads_build_at_once(void) {
    wavesmith_input expected = code_object("gfx900");
    pthread_t threads[4];
    for (int index = 0; index < 4; index++) {
        EXPECT(!pthread_create(&threads[index], NULL, build_again, &expected));
    }
    for (int index = 0; index < 4; index++) {
        EXPECT(!pthread_join(threads[index], NULL));
    }
}

int main(void) {
    building_is_assembling_and_linking();
    targets_and_flags();
    diagnostics_have_fields();
    bundles_and_listings();
    a_missing_wait_is_found_and_repaired();
    a_kernel_runs();
    hsail_modules();
    null_and_stale_arguments_are_a_status();
    threads_build_at_once();
    return failures != 0;
}
