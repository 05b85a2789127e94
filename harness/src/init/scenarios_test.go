package scenarios

import (
	"encoding/xml"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestScenarios(t *testing.T) {
	const project = "../.."
	// go test caches a pass until a file that the test itself looked at changes.
	_ = filepath.Walk(project, func(string, fs.FileInfo, error) error { return nil })

	file := filepath.Join(t.TempDir(), "junit.xml")
	towtank := exec.Command("towtank", "run", "--junit", file)
	towtank.Dir = project
	output, err := towtank.CombinedOutput()
	var report struct {
		Tests []struct {
			Name    string  `xml:"name,attr"`
			Failure *string `xml:"failure"`
			Skipped *string `xml:"skipped"`
		} `xml:"testsuite>testcase"`
	}
	if text, _ := os.ReadFile(file); xml.Unmarshal(text, &report) != nil {
		t.Fatalf("towtank wrote no report: %v\n%s", err, output)
	}
	for _, test := range report.Tests {
		if test.Failure != nil {
			err = nil
		}
		t.Run(test.Name, func(t *testing.T) {
			if test.Failure != nil {
				t.Error(*test.Failure)
			} else if test.Skipped != nil {
				t.Skip("towtank skipped it")
			}
		})
	}
	if err != nil {
		t.Fatalf("towtank: %v\n%s", err, output)
	}
}
