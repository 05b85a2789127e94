// Waits for an hour in the way that its argument names, and prints the date.
package main

import (
	"context"
	"fmt"
	"os"
	"time"
)

func main() {
	fmt.Println("waiting")
	switch os.Args[1] {
	case "sleep":
		time.Sleep(time.Hour)
	case "ticker":
		<-time.NewTicker(time.Hour).C
	case "context":
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		<-ctx.Done()
	}
	fmt.Println(time.Now().Unix())
}
