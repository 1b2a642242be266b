// The way in to GPU code files: list a file's images, choose one, read it. Nothing in a file is trusted.
#pragma once

#include "container/stored_image.hpp"
#include "image/contents.hpp"

namespace cubin::image {

using container::Architecture;
using container::choose_image;
using container::Compression;
using container::describe;
using container::describe_all;
using container::Image;
using container::Kind;

/// Where a host file built with -rdc keeps its device code as it was before linking.
inline constexpr std::string_view kRelocatableSection = "__nv_relfatbin";

/// As an option names it, of either vendor. Refuses anything else.
Architecture parse_architecture(std::string_view option, std::string_view text);

/// Whether the bytes start like what a driver loads: a cubin, a fatbin, PTX, an AMD code object or a bundle.
bool is_gpu_code(ByteView file);

/// Visits the images of such a file, or of several fatbins or bundles in a row. Refuses a truncated or unknown file.
/// It decompresses only a bundle, whose list of images is compressed with them.
void visit_images(ByteView file, const container::ImageVisitor& visit);

/// The same for any module input, so for host files too. Refuses one that holds no GPU code.
std::vector<Image> list_images(ByteView file);

/// "sm_90 cubin", or in a host file "sm_90 cubin in a.o(.nv_fatbin)".
std::string describe_with_place(const Image& image);

/// Kernels, sorted by symbol, and variables.
Contents read_contents(const Image& image);

/// The PTX that a cubin was made from, which it holds if it was built with -lineinfo or -G, as Triton's are. Empty if
/// it has none that can be read.
Bytes ptx_inside(const Image& image);

/// The image as a file of its own: decompressed and, if it is PTX, without the NULs after it.
Bytes unpack(const Image& image);

}  // namespace cubin::image
