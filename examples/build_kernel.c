// Builds an assembly file into a code object on standard output, in process.
//
//     cc build_kernel.c $(pkg-config --cflags --libs wavesmith) -o build_kernel
//     ./build_kernel vector_add.s > vector_add.co

#include <stdio.h>
#include <wavesmith.h>

int main(int argc, char **argv) {
    static char text[1 << 24];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    size_t size = file ? fread(text, 1, sizeof text, file) : 0;
    if (!file || !feof(file)) {
        fprintf(stderr, "usage: build_kernel FILE, a readable source of under 16 MiB\n");
        return 2;
    }

    // With no target named, the source's .amdgcn_target line gives it.
    wavesmith_input source = {argv[1], text, size};
    wavesmith_result result;
    wavesmith_status status = wavesmith_build(&source, NULL, NULL, &result);

    const char *log = wavesmith_status_string(status);
    wavesmith_result_log(result, &log);
    fputs(log, stderr);
    if (status == WAVESMITH_OK) {
        const void *code_object;
        wavesmith_result_output(result, &code_object, &size);
        fwrite(code_object, 1, size, stdout);
    }
    wavesmith_result_destroy(result);
    return status != WAVESMITH_OK;
}
