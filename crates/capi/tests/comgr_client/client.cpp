// Makes the calls of rocRoller's in-process assembler, in its order and with its options.
//
//     client TARGET-ID LANES <kernel.s >kernel.co

#include <amd_comgr/amd_comgr.h>

#include <iostream>
#include <iterator>
#include <source_location>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void require(amd_comgr_status_t status, std::source_location at = std::source_location::current()) {
    if (status != amd_comgr_status_t::AMD_COMGR_STATUS_SUCCESS) {
        char const *words;
        amd_comgr_status_string(status, &words);
        throw std::runtime_error("line " + std::to_string(at.line()) + ": " + words);
    }
}

std::vector<char> assemble(std::string const &text, std::string const &target, bool wave64) {
    const char *options[] = {"-mcode-object-version=5",
                             wave64 ? "-mwavefrontsize64" : "-mno-wavefrontsize64",
                             "-Wno-unused-command-line-argument"};
    amd_comgr_data_t source, executable;
    amd_comgr_data_set_t sources, objects, executables;
    amd_comgr_action_info_t info;

    require(amd_comgr_create_data_set(&sources));
    require(amd_comgr_create_data(AMD_COMGR_DATA_KIND_SOURCE, &source));
    require(amd_comgr_set_data(source, text.size(), text.c_str()));
    // The name is the kernel's, and has no ending.
    require(amd_comgr_set_data_name(source, "kernel"));
    require(amd_comgr_data_set_add(sources, source));
    require(amd_comgr_create_data_set(&objects));
    require(amd_comgr_create_data_set(&executables));

    // One set of options serves both actions.
    require(amd_comgr_create_action_info(&info));
    require(amd_comgr_action_info_set_isa_name(info, ("amdgcn-amd-amdhsa--" + target).c_str()));
    require(amd_comgr_action_info_set_option_list(info, options, std::size(options)));
    require(amd_comgr_do_action(AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE, info, sources,
                                objects));
    require(amd_comgr_do_action(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, info, objects,
                                executables));

    size_t size = 0;
    require(amd_comgr_action_data_get_data(executables, AMD_COMGR_DATA_KIND_EXECUTABLE, 0,
                                           &executable));
    require(amd_comgr_get_data(executable, &size, nullptr));
    std::vector<char> bytes(size);
    require(amd_comgr_get_data(executable, &size, bytes.data()));

    require(amd_comgr_release_data(executable));
    for (auto set : {sources, objects, executables}) {
        require(amd_comgr_destroy_data_set(set));
    }
    require(amd_comgr_destroy_action_info(info));
    require(amd_comgr_release_data(source));
    return bytes;
}

}  // namespace

int main(int count, char **arguments) try {
    if (count != 3) {
        throw std::runtime_error("usage: client TARGET-ID LANES");
    }
    std::string text(std::istreambuf_iterator<char>(std::cin), {});
    auto bytes = assemble(text, arguments[1], std::string(arguments[2]) == "64");
    std::cout.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
} catch (std::exception const &failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
