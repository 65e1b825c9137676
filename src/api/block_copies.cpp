#include "api/block_copies.hpp"

namespace halocline {
namespace {

/// A box of the block, in the caller's array and as it is packed.
struct BlockPiece {
  BlockPiece(const Box& box, const Box& block, const Program& program, const ArrayForm& form)
      : count(shape_of(box.size(), program.grid.dims)),
        pitches(form.pitches.end() - program.grid.dims, form.pitches.end()),
        packed(pitches_of(count, bytes_of(program.precision))),
        start(dot(shape_of(box.lo - block.lo, program.grid.dims), pitches)) {}

  Shape count;
  Shape pitches;
  Shape packed;
  Index start;
};

}  // namespace

void write_block(Simulation& simulation, VersionId version, const Program& program, const std::byte* first,
                 const ArrayForm& form) {
  simulation.write(version, [&](const Box& box, std::byte* cells) {
    const BlockPiece piece(box, simulation.subdomain(), program, form);
    for_each_line(piece.count, piece.pitches, piece.packed, [&](const CellLine& line) {
      decode(form.type, {first + piece.start + line.first[0], line.step[0]}, line.length, program.precision,
             {cells + line.first[1], line.step[1]});
    });
  });
}

void read_block(Simulation& simulation, VersionId version, const Program& program, std::byte* first,
                const ArrayForm& form) {
  std::vector<std::byte> cells;
  for (const Box& box : io_pieces(simulation.subdomain(), program.precision)) {
    const BlockPiece piece(box, simulation.subdomain(), program, form);
    if (form.type.name() == name_of(program.precision) && piece.pitches == piece.packed) {
      simulation.read(version, box, first + piece.start);
      continue;
    }
    cells.resize(box.cells() * bytes_of(program.precision));
    simulation.read(version, box, cells.data());
    for_each_line(piece.count, piece.packed, piece.pitches, [&](const CellLine& line) {
      encode(program.precision, {&cells[line.first[0]], line.step[0]}, line.length, form.type,
             {first + piece.start + line.first[1], line.step[1]});
    });
  }
}

}  // namespace halocline
