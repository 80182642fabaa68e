package schemas

// PartitionOf returns the partition, or shard, that Kafka's Java producer picks for key.
func PartitionOf[T string | []byte](key T, partitions int) int {
	if partitions == 1 {
		return 0
	}
	return HashOf(key).Partition(partitions)
}

// KeyHash places a key among any number of partitions, where the key itself is not kept.
type KeyHash uint32

// HashOf returns the hash of a key.
func HashOf[T string | []byte](key T) KeyHash { return KeyHash(murmur2(key) & 0x7fffffff) }

// Partition is PartitionOf for the key.
func (h KeyHash) Partition(partitions int) int { return int(uint32(h) % uint32(partitions)) }

// murmur2 is here because processors need it and may not import a Kafka client.
func murmur2[T string | []byte](data T) uint32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := (uint32(data[0]) | uint32(data[1])<<8 | uint32(data[2])<<16 | uint32(data[3])<<24) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(data) > 0 {
		for i := range len(data) {
			h ^= uint32(data[i]) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
