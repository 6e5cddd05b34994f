//! Builds length-limited canonical Huffman codes.

use super::bits::Bits;

/// Returns a code of at most `limit` bits for each symbol that occurs.
pub fn codes<const N: usize>(counts: &[usize; N], limit: usize) -> [Bits; N] {
    // Decoders refuse an incomplete code, so unused symbols make up a minimum of two.
    let mut symbols = Vec::with_capacity(N);
    symbols.extend((0..N).filter(|&symbol| counts[symbol] > 0));
    let missing = 2_usize.saturating_sub(symbols.len());
    symbols.extend((0..N).filter(|&symbol| counts[symbol] == 0).take(missing));
    // Sorting plain integers is much faster than sorting by a key that must be looked up.
    symbols.iter_mut().for_each(|key| *key += counts[*key] * N);
    symbols.sort_unstable();

    let weights: Vec<usize> = symbols.iter().map(|key| key / N).collect();
    let population = limited_population(&leaf_depths(&weights), limit);

    let mut codes = [Bits::default(); N];
    let mut next_code = [0_usize; 17];
    let mut commonest_first = symbols.iter().rev();
    for length in 1..=limit {
        next_code[length + 1] = (next_code[length] + population[length]) * 2;
        for key in commonest_first.by_ref().take(population[length]) {
            codes[key % N].count = length;
        }
    }
    for code in codes.iter_mut().filter(|code| code.count > 0) {
        // Unlike other fields, Huffman codes are sent with their highest bit first.
        code.value = (next_code[code.count] as u64).reverse_bits() >> (64 - code.count);
        next_code[code.count] += 1;
    }
    codes
}

/// Returns the depths of the leaves of an optimal tree over ascending `weights`.
fn leaf_depths(weights: &[usize]) -> Vec<usize> {
    // Branches are made in ascending order too, so the lightest node heads one of two queues.
    let leaves = weights.len();
    let nodes = 2 * leaves - 1;
    let mut weights = weights.to_vec();
    weights.resize(nodes, usize::MAX);
    let mut parents = vec![0; nodes];
    let (mut leaf, mut branch) = (0, leaves);
    for parent in leaves..nodes {
        let mut sum = 0;
        for _ in 0..2 {
            let is_leaf = (leaf < leaves) & (weights[leaf] <= weights[branch]);
            let child = if is_leaf { leaf } else { branch };
            leaf += usize::from(is_leaf);
            branch += usize::from(!is_leaf);
            parents[child] = parent;
            sum += weights[child];
        }
        weights[parent] = sum;
    }

    let mut depths = vec![0; nodes];
    for node in (0..nodes - 1).rev() {
        depths[node] = depths[parents[node]] + 1;
    }
    depths.truncate(leaves);
    depths
}

/// Returns how many codes have each length once none is longer than `limit`.
fn limited_population(depths: &[usize], limit: usize) -> [usize; 16] {
    let mut population = [0; 16];
    let mut space_used = 0_usize;
    for depth in depths.iter().map(|&depth| depth.min(limit)) {
        population[depth] += 1;
        space_used += 1 << (limit - depth);
    }
    // Cutting the deep codes short overfills the code space. Each round frees one unit of it, by
    // moving a longest code next to the deepest leaf that can still go a level down.
    for _ in 1 << limit..space_used {
        let length = (1..limit)
            .rfind(|&length| population[length] > 0)
            .expect("the limit leaves room for every symbol");
        population[length] -= 1;
        population[length + 1] += 2;
        population[limit] -= 1;
    }
    population
}
