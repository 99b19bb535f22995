// expect: exit 0
// A graph that is built node by node, changed and launched from several threads.
#include "check.h"
#include <thread>

__global__ void add(int *values, int amount) { values[threadIdx.x] += amount; }

void run_graph() {
  int *values, amount = 1, calls = 0;
  OK(hipMalloc(&values, 8 * sizeof *values));
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t executable;
  hipGraphNode_t kernel, fill, host;
  OK(hipStreamCreate(&stream));
  OK(hipGraphCreate(&graph, 0));
  void *arguments[] = {&values, &amount};
  hipKernelNodeParams launch = {};
  launch.func = (void *)add, launch.gridDim = 1, launch.blockDim = 8, launch.kernelParams = arguments;
  hipMemsetParams filling = {};
  filling.dst = values, filling.elementSize = 4, filling.width = 8, filling.height = 1, filling.value = 40;
  hipHostNodeParams counting = {[](void *count) { ++*(int *)count; }, &calls};
  OK(hipGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &filling));
  OK(hipGraphAddHostNode(&host, graph, &kernel, 1, &counting));
  OK(hipGraphAddDependencies(graph, &fill, &kernel, 1));
  size_t edges;
  OK(hipGraphGetEdges(graph, nullptr, nullptr, &edges));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int wanted : {41, 42}) {
    OK(hipGraphLaunch(executable, stream));
    OK(hipStreamSynchronize(stream));
    CHECK(fetch(values, 8) == std::vector<int>(8, wanted));
    amount = 2;
    OK(hipGraphExecKernelNodeSetParams(executable, kernel, &launch));
  }
  CHECK(calls == 2 && edges == 2);
  OK(hipGraphExecDestroy(executable));
  OK(hipGraphDestroy(graph));
  OK(hipStreamDestroy(stream));
  OK(hipFree(values));
}

int main() {
  std::thread first(run_graph), second(run_graph);
  first.join(), second.join();
}
