package main

import (
	"fmt"
	"slices"
)

// A module has one variable, name, which differs for each create.
type module struct {
	name, text string
}

var smallModule = module{caseSmall, `
variable "name" { type = string }

resource "random_pet" "this" {
  prefix = var.name
}

output "id" { value = random_pet.this.id }
`}

// awsText also sets the endpoints in HCL, so that no call reaches AWS even if an environment variable is lost.
const awsText = `
variable "name" { type = string }

provider "aws" {
  region                  = "eu-west-1"
  access_key              = "test"
  secret_key              = "test"
  skip_metadata_api_check = true
  endpoints {
    iam = %[1]q
    ssm = %[1]q
    sts = %[1]q
  }
}

resource "aws_ssm_parameter" "this" {
  name  = "/bench/${var.name}"
  type  = "String"
  value = "hello"
}

output "arn" { value = aws_ssm_parameter.this.arn }
`

// modules returns the modules that the contenders are compared on.
func (s *testbed) modules() []module {
	all := []module{smallModule, {caseAWS, fmt.Sprintf(awsText, s.moto)}}
	return slices.DeleteFunc(all, func(m module) bool { return !slices.Contains(s.only, m.name) })
}
