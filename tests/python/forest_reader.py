"""A second, plain reader of the forest codecs, which follows docs/codec-forest.md line by line.

It reads only valid chunks. Reals are numpy's, so that dividing by zero follows IEEE 754.
"""

import io
import struct

import numpy as np

ALL = 2**64 - 1
ZERO = np.float64(0)
TREE = np.dtype("i8,i8,i8,f8,f8,u8,f8,u8")
TREE.names = ["left", "right", "feature", "threshold", "impurity", "samples", "weight", "missing"]
HISTOGRAM = np.dtype("f8,u4,i8,f8,u1,u4,u4,f8,u4,u1,u1,u1,u4")
HISTOGRAM.names = [
    "value",
    "samples",
    "feature",
    "threshold",
    "missing",
    "left",
    "right",
    "gain",
    "depth",
    "leaf",
    "bin",
    "categorical",
    "bitset",
]


def varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * varint(stream)


def unzigzag(x):
    return (x >> 1) ^ -(x & 1)


def miss(code):
    return unzigzag(code - 1) if code else 0


def bits(x):
    return int(np.float64(x).view(np.uint64))


def from_bits(pattern):
    return np.uint64(pattern & ALL).view(np.float64)


def real(n):
    return np.float64(np.uint64(n & ALL).view(np.int64))


def clean(x):
    return ZERO if np.isnan(x) else x


def total(terms, start=ZERO):
    for term in terms:
        start = start + term
    return start


class Block:
    def __init__(self, stream):
        self.tables, self.states = {}, {}
        for _ in range(varint(stream)):
            context, precision = stream.read(2)
            size, token, listed, ranks = 2**precision, 0, [], {}
            while len(listed) < size:
                entry = varint(stream)
                token += stream.read(1)[0] if entry % 2 else 0
                ranks[token] = entry // 2 + 1
                listed += [token] * ranks[token]
                token += 1
            step = (5 * size // 8 + 3) | 1
            self.tables[context] = []
            for _, token in sorted((i * step % size, token) for i, token in enumerate(listed)):
                count = precision + 1 - ranks[token].bit_length()
                self.tables[context].append((token, count, (ranks[token] << count) - size))
                ranks[token] += 1
            self.states[context] = varint(stream)
        length = varint(stream)
        self.data = stream.read((length + 7) // 8)
        self.position = 8 * len(self.data) - length

    def take(self, count):
        byte, bit = divmod(self.position, 8)
        self.position += count
        return int.from_bytes(self.data[byte : byte + 9], "little") >> bit & (2**count - 1)

    def token(self, context):
        if context not in self.tables:
            return 0
        token, count, base = self.tables[context][self.states[context]]
        self.states[context] = base + self.take(count)
        return token

    def number(self, context):
        token = self.token(context)
        count = token // 4 - 2
        return token if token < 16 else ((4 + token % 4) << count) + self.take(count)


def read_list(block, context, size):
    key, distinct, rank, entries = 0, [], 0, []
    for _ in range(size - block.number(0)):
        if width := block.token(context):
            zeros = block.token(context + 1)
            key += 1 << (width - 1) | (2 * block.take(max(width - zeros, 2) - 2) + 1) << zeros
        distinct.append(from_bits(key - 2**63 if key >= 2**63 else ~key))
    for _ in range(size):
        step = block.number(context + 2 + min(len(distinct).bit_length(), 21))
        rank = (rank + unzigzag(step)) % len(distinct)
        entries.append(distinct[rank])
    return entries


class Chunk(Block):
    def __init__(self, stored):
        stream = io.BytesIO(stored)
        block = Block(stream)
        self.features = [block.number(1) for _ in range(block.number(0))]
        sizes = [block.number(0) for _ in range(3 + len(self.features))]
        self.lists = [
            iter(read_list(block, 2 + 24 * min(j, 3), size) if size else [])
            for j, size in enumerate(sizes)
        ]
        super().__init__(stream)
        self.rate = np.float64(1)
        self.seen = np.zeros((256, 256))

    def near(self, context, j, prediction):
        code = self.number(context)
        self.listed = code == 1
        if self.listed:
            return next(self.lists[j])
        return from_bits(bits(clean(prediction)) + miss(code))

    def links(self, count):
        """The leaf flags with a zero after them, the leaves with `around`, and the splits."""
        leaf = [self.take(1) for _ in range(count)] + [0]
        paired, leaves, splits, subtrees = self.token(0), [], [], []
        for i in reversed(range(count)):
            if leaf[i]:
                leaves.append((i, leaf[i - 1] + 2 * leaf[i + 1]))
            elif paired:
                pair = (i + 1) // 2 + self.number(1)
                splits.append((i, 2 * pair + 1, 2 * pair + 2))
            else:
                splits.append((i, subtrees.pop(), subtrees.pop()))
            subtrees.append(i)
        return leaf, leaves, splits


def size_class(n):
    return n if n < 8 else min(4 + n.bit_length(), 19)


def log2(p):
    exponent = (bits(p) - 0x3FE6A09E667F3BCD) >> 52
    mantissa = from_bits(bits(p) - (exponent << 52))
    z, series = (mantissa - 1) / (mantissa + 1), ZERO
    for n in range(19, 2, -2):
        series = (series + 1 / n) * (z * z)
    return exponent + (2 * (z + z * series)) / float.fromhex("0x1.62e42fefa39efp-1")


class DecisionTree:
    def __init__(self, chunk):
        self.chunk = chunk
        count, outputs, classes = (chunk.number(context) for context in (2, 3, 4))
        layout, self.criterion, self.counts = (chunk.token(context) for context in (5, 6, 7))
        self.short, self.wide = layout == 1, layout == 2
        self.leaf, self.leaves, self.splits = chunk.links(count)
        self.nodes = np.zeros(count, TREE)
        self.samples, self.weight = [0] * count, self.nodes["weight"]
        self.value, self.sums = np.zeros((2, count, outputs, classes))
        self.read_records()
        if self.wide:
            self.read_categories()
        self.read_classes() if self.criterion else self.read_means()
        self.squares = [total(row.flat) for row in self.sums * self.value]
        for i, left, right in self.splits:
            self.read_impurity(left, 0, ZERO)
            self.read_impurity(right, 1 + self.coarse(left), self.squares[left])
            self.squares[i] = self.squares[left] + self.squares[right]
        self.read_impurity(0, 0, ZERO)

    def arrays(self):
        records = self.nodes.view("u1").reshape(-1, 64)
        if self.wide:
            records[:, 57] = self.kinds
            parts = records[:, :32], self.categories.view("u1"), records[:, 32:]
            return [np.hstack(parts).tobytes(), self.value.tobytes()]
        return [records[:, : 56 if self.short else 64].tobytes(), self.value.tobytes()]

    def read_records(self):
        chunk, samples = self.chunk, self.samples
        for i, around in self.leaves:
            missing = 0 if self.short else chunk.number(9)
            samples[i] = chunk.number(11 + around)
            weight = chunk.near(16, 1, real(samples[i] + chunk.number(18 + size_class(samples[i]))))
            self.nodes[i] = (-1, -1, -2, -2.0, 0, samples[i], weight, missing)
        for i, left, right in self.splits:
            slot = chunk.number(8)
            test = (chunk.features[slot], next(chunk.lists[3 + slot]))
            missing = 0 if self.short else chunk.number(10) ^ (samples[left] > samples[right])
            samples[i] = (samples[left] + samples[right] + unzigzag(chunk.number(15))) & ALL
            weight = chunk.near(17, 1, self.weight[left] + self.weight[right])
            self.nodes[i] = (left, right, *test, 0, samples[i], weight, missing)

    def read_categories(self):
        self.kinds, self.categories = [], np.zeros((len(self.nodes), 8), "<u4")
        for leaf, words in zip(self.leaf, self.categories, strict=False):
            code = self.chunk.number(122 + leaf)
            self.kinds.append((255 * leaf) ^ (code // 2))
            if code % 2:
                words[:] = [self.chunk.number(124 + (k > 0)) for k in range(8)]

    def read_means(self):
        chunk, value, sums = self.chunk, self.value, self.sums
        for i, _ in self.leaves:
            for k in np.ndindex(value[i].shape):
                value[i][k] = next(chunk.lists[0])
            sums[i] = value[i] * self.weight[i]
        for i, left, right in self.splits:
            sums[i] = sums[left] + sums[right]
            context = 86 + self.leaf[left] + self.leaf[right]
            for k in np.ndindex(value[i].shape):
                value[i][k] = chunk.near(context, 0, sums[i][k] / self.weight[i])
                if chunk.listed:
                    sums[i][k] = value[i][k] * self.weight[i]

    def read_classes(self):
        chunk, (_, outputs, classes) = self.chunk, self.sums.shape
        main = [0] * outputs
        for i, around in self.leaves:
            for output, sums in enumerate(self.sums[i]):
                main[output] = (main[output] + chunk.number(38 + around)) % classes
                others = chunk.number(42 + size_class(self.samples[i]))
                sums[main[output]] = self.weight[i] - real(others)
                for ahead in range(1, classes):
                    if others:
                        last = ahead == classes - 1
                        count = others if last else chunk.number(62 + size_class(others))
                        sums[(main[output] + ahead) % classes] = real(count)
                        others -= count
            self.read_row(i, 3)
        for i, left, right in self.splits:
            self.sums[i] = self.sums[left] + self.sums[right]
            self.read_row(i, self.leaf[left] + self.leaf[right])

    def read_row(self, i, kind):
        chunk, divisor = self.chunk, 1.0 if self.counts else self.weight[i]
        if chunk.token(82 + kind) == 0:
            self.value[i].flat = [clean(x) for x in (self.sums[i] / divisor).flat]
            return
        for sums, values in zip(self.sums[i], self.value[i], strict=True):
            last, rest, listed = (
                max(np.flatnonzero(sums), default=0),
                self.weight[i] / divisor,
                False,
            )
            for k, predicted in enumerate(sums / divisor):
                if k == last and listed:
                    values[k] = chunk.near(94 + kind, 0, rest)
                else:
                    values[k] = chunk.near(86 + kind + 4 * int(sums[k] == 0), 0, predicted)
                listed |= chunk.listed
                rest = rest - values[k]
                x = values[k] * divisor
                whole = (x + 1.5 * 2**52) - 1.5 * 2**52
                sums[k] = whole if abs(x - whole) < abs(x) * 2.0**-51 else x

    def coarse(self, i):
        return sum(self.samples[i] > limit for limit in (1, 2, 8))

    def read_impurity(self, i, beside, before):
        chunk, weight, outputs = self.chunk, self.weight[i], len(self.value[i])
        squares, grain = (self.value[i] * self.value[i]).ravel(), 2.0**-53
        if self.criterion == 0:
            t = ((before + self.squares[i]) - before) / weight
            grain = from_bits(bits(t) & 0x7FF << 52) * 2.0**-52
            t = total(-squares, t)
        elif self.criterion == 1:
            t = total(1 - total(sums * sums) / (weight * weight) for sums in self.sums[i])
        else:
            t = total(-(p * log2(p)) for p in (self.sums[i] / weight).flat if 0 < p < 1)
        code = 1 if self.criterion == 2 else chunk.number(98 + 4 * beside + self.coarse(i))
        if code != 1:
            impurity = clean((t + real(miss(code)) * grain) / outputs)
        else:
            impurity = chunk.near(118 + 2 * self.leaf[i] + (self.samples[i] > 1), 2, t / outputs)
            if chunk.listed:
                self.squares[i] = total(squares, impurity * outputs) * weight
        self.nodes["impurity"][i] = impurity


def read_histogram_tree(chunk):
    count = chunk.number(2)
    chunk.rate = from_bits(bits(chunk.rate) ^ chunk.number(3))
    unit, sets = chunk.token(4), 0
    _, leaves, splits = chunk.links(count)
    nodes, (v, h) = np.zeros(count, HISTOGRAM), np.zeros((2, count))
    for i, around in leaves:
        node = nodes[i]
        node["leaf"], node["samples"] = 1, chunk.number(12 + around)
        node["value"], node["gain"] = next(chunk.lists[0]), chunk.near(24, 2, -1.0)
        v[i], h[i] = node["value"] / chunk.rate, node["samples"] if unit else 0
    for i, left, right in reversed(splits):
        node, slot = nodes[i], chunk.number(5)
        node["left"], node["right"], node["feature"] = left, right, chunk.features[slot]
        nodes["depth"][[left, right]] = node["depth"] + 1
        node["bin"], node["categorical"] = chunk.token(6), chunk.token(7)
        node["bitset"] = ((sets if node["categorical"] else 0) + unzigzag(chunk.number(8))) % 2**32
        sets += bool(node["categorical"])
        seen = chunk.seen[slot % 256, node["bin"]]
        node["threshold"] = chunk.near(9 + int(seen == 0), 3 + slot, seen)
        chunk.seen[slot % 256, node["bin"]] = node["threshold"]
    for i, left, right in splits:
        node, (on_left, on_right) = nodes[i], nodes["samples"][[left, right]].tolist()
        node["missing"] = chunk.token(11) ^ (on_left > on_right)
        node["samples"] = (on_left + on_right + unzigzag(chunk.number(16))) % 2**32
        known = int(h[left] > 0) + int(h[right] > 0)
        if known == 2:
            v[i] = (h[left] * v[left] + h[right] * v[right]) / (h[left] + h[right])
        if i == 0:
            node["value"] = chunk.near(20, 0, ZERO)
        else:
            node["value"] = v[i] = chunk.near(17 + known, 0, v[i])
        gap, above, below, gain = v[left] - v[right], v[left] - v[i], v[i] - v[right], ZERO
        if h[left] > 0:
            gain = h[left] * gap * above
        elif h[right] > 0:
            gain = h[right] * gap * below
        node["gain"] = chunk.near(21 + known, 2, gain)
        h[i] = node["samples"] if unit else node["gain"] / (above * below)
    return [nodes.tobytes()]


def decode(codec, stored, size):
    chunk, out = Chunk(stored), b""
    with np.errstate(all="ignore"):
        while len(out) < size:
            for array in DecisionTree(chunk).arrays() if codec == 3 else read_histogram_tree(chunk):
                out += bytes(-len(out) % 64) + array
    return out


def forest_chunks(file):
    """The codec, the stored bytes and the decoded size of each forest chunk in a file."""
    end = len(file) - 20
    (length,) = struct.unpack_from("<Q", file, end)
    index, position, chunks = io.BytesIO(file[end - length : end]), 16, []
    for _ in range(varint(index)):
        index.read(1)
        for _ in range(varint(index)):
            codec, padding = index.read(2)
            stored = varint(index)
            size = varint(index) if codec else stored
            index.read(8)
            position += padding + stored
            if codec in (3, 4):
                chunks.append((codec, file[position - stored : position], size))
    return chunks
