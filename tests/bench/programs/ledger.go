// Writes, parses, sorts, sums and compresses orders. gate.py edits this text, and rebuilds it.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"io"
	"os"
	"sort"
	"strconv"
)

const rows = 2000

type order struct {
	Customer string
	Quantity int
	Price    float64
}

var seed, sink = 1, 0
var packer, _ = flate.NewWriter(io.Discard, 1)

func writeRows() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	for i := 0; i < rows; i++ {
		seed = seed * 1103515245 % 2147483647
		encoder.Encode(order{"Customer" + strconv.Itoa(seed%500), seed % 17, float64(seed%900000) / 100})
	}
	return text.Bytes()
}

func parseRow(row []byte) (parsed order) {
	json.Unmarshal(row, &parsed)
	return parsed
}

func rank(orders []order) {
	for i := range orders {
		dearer := 0
		for j := range orders {
			if orders[j].Price > orders[i].Price {
				dearer++
			}
		}
		sink += dearer * i
	}
}

func archive(text []byte) {
	packer.Write(text)
	packer.Flush()
}

// AUDIT

func processBatch() {
	text := writeRows()
	orders := make([]order, 0, rows)
	for _, row := range bytes.Split(text, []byte("\n"))[:rows] {
		orders = append(orders, parseRow(row))
	}
	sort.Slice(orders, func(a, b int) bool { return orders[a].Customer < orders[b].Customer })
	rank(orders[:rows*8/10])
	archive(text)
}

func main() {
	for batch, _ := strconv.Atoi(os.Args[1]); batch > 0; batch-- {
		processBatch()
	}
}
