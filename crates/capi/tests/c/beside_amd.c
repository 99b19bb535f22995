// AMD's comgr, loaded as the HIP runtime loads it, works in a program that is linked with ours.

#include <dlfcn.h>
#include <wavesmith_comgr.h>

#include "support.h"

static void *amd;

// Calls AMD's function if that library is loaded, and else ours.
#define OK(name, ...)                                                                          \
    EXPECT((amd ? (__typeof__(&amd_comgr_##name))dlsym(amd, "amd_comgr_" #name)                \
                : amd_comgr_##name)(__VA_ARGS__) == AMD_COMGR_STATUS_SUCCESS)

static void assemble(amd_comgr_action_kind_t action) {
    amd_comgr_action_info_t info;
    amd_comgr_data_set_t sources, objects;
    amd_comgr_data_t source;
    size_t made = 0;
    OK(create_action_info, &info);
    OK(action_info_set_isa_name, info, "amdgcn-amd-amdhsa--gfx900");
    OK(create_data_set, &sources);
    OK(create_data_set, &objects);
    OK(create_data, AMD_COMGR_DATA_KIND_SOURCE, &source);
    OK(set_data, source, 9, "s_endpgm\n");
    OK(set_data_name, source, "k.s");
    OK(data_set_add, sources, source);
    OK(do_action, action, info, sources, objects);
    OK(action_data_count, objects, AMD_COMGR_DATA_KIND_RELOCATABLE, &made);
    EXPECT(made == 1);
}

int main(void) {
    void *library = dlopen(AMD_LIBRARY_PATH, RTLD_NOW | RTLD_GLOBAL);
    EXPECT(library);
    size_t major, minor;
    ((__typeof__(&amd_comgr_get_version))dlsym(library, "amd_comgr_get_version"))(&major, &minor);
    for (int round = 0; round < 4; round++) {
        amd = round % 2 ? library : NULL;
        assemble(AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE - (major >= 3 ? 2 : 0));
    }
    return failures != 0;
}
