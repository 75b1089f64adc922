// Graphs, captured and built.
#include "check.h"

namespace graphs {

__global__ void append(int *digits, int digit) { *digits = 10 * *digits + digit; }

void append_nine(void *digits) { *(int *)digits = 10 * *(int *)digits + 9; }

cudaGraph_t capture(cudaStream_t stream, int *digits, int digit) {
  cudaStream_t side;
  cudaEvent_t fork, join;
  cudaGraph_t graph;
  int *copy;
  OK(cudaStreamCreate(&side));
  OK(cudaEventCreate(&fork));
  OK(cudaEventCreate(&join));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&copy, 4, stream));
  OK(cudaMemcpyAsync(copy, digits, 4, cudaMemcpyHostToDevice, stream));
  OK(cudaEventRecord(fork, stream));
  OK(cudaStreamWaitEvent(side, fork));
  append<<<1, 1, 0, side>>>(copy, digit);
  OK(cudaEventRecord(join, side));
  OK(cudaStreamWaitEvent(stream, join));
  OK(cudaMemcpyAsync(digits, copy, 4, cudaMemcpyDeviceToHost, stream));
  OK(cudaFreeAsync(copy, stream));
  OK(cudaLaunchHostFunc(stream, append_nine, digits));
  append<<<1, 1, 0, stream>>>(digits, 0);
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void captured(cudaStream_t stream, int *digits) {
  cudaGraphExec_t executable;
  cudaGraphExecUpdateResultInfo update;
  *digits = 0;
  cudaGraph_t graph = capture(stream, digits, 1);
  CHECK(*digits == 0);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaGraphExecUpdate(executable, capture(stream, digits, 2), &update));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  CHECK(*digits == 190190290);
  OK(cudaGraphExecDestroy(executable));
  FAILS(cudaErrorInvalidValue, cudaGraphLaunch(executable, stream));
}

void ruined(cudaStream_t stream) {
  cudaGraph_t graph;
  cudaStreamCaptureStatus status;
  FAILS(cudaErrorStreamCaptureUnsupported, cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  FAILS(cudaErrorStreamCaptureUnsupported, cudaStreamSynchronize(stream));
  OK(cudaStreamIsCapturing(stream, &status));
  FAILS(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(stream, &graph));
  CHECK(status == cudaStreamCaptureStatusInvalidated && !graph);
  OK(cudaStreamSynchronize(stream));
}

cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t before, cudaGraphNode_t after) {
#if CUDART_VERSION < 13000
  return cudaGraphAddDependencies(graph, &before, &after, 1);
#else
  return cudaGraphAddDependencies(graph, &before, &after, nullptr, 1);
#endif
}

void built(cudaStream_t stream, int *digits) {
  cudaGraph_t graph, clone;
  cudaGraphExec_t executable;
  cudaGraphNode_t kernel, fill, copy;
  int *on_device = zeroed<int>(), digit = 3;
  void *arguments[] = {&on_device, &digit};
  cudaKernelNodeParams launch = {(void *)append, 1, 1, 0, arguments};
  cudaMemsetParams seventy = {on_device, 0, 70, 4, 1, 1};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, digits, on_device, 4, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &seventy));
  OK(add_edge(graph, fill, kernel));
  OK(cudaGraphInstantiate(&executable, graph));
  for (int wanted : {703, 704}) {
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    CHECK(*digits == wanted);
    digit++;
    OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
  }
  size_t nodes;
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphGetNodes(clone, nullptr, &nodes));
  CHECK(nodes == 3);
  OK(add_edge(graph, copy, fill));
  FAILS(cudaErrorInvalidValue, cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphInstantiate(&executable, clone));
}

void all() {
  cudaStream_t stream;
  int *digits;
  OK(cudaStreamCreate(&stream));
  OK(cudaMallocHost(&digits, 4));
  captured(stream, digits), ruined(stream), built(stream, digits);
}

} // namespace graphs
