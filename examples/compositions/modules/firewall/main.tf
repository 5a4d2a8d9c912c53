# A security group that opens one port to the rest of its network.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

variable "vpc_id" {
  type = string
}

variable "port" {
  description = "The TCP port to open."
  type        = number
}

data "aws_vpc" "this" {
  id = var.vpc_id
}

resource "aws_security_group" "this" {
  vpc_id = var.vpc_id

  ingress {
    protocol    = "tcp"
    from_port   = var.port
    to_port     = var.port
    cidr_blocks = [data.aws_vpc.this.cidr_block]
  }
}

output "security_group_id" {
  value = aws_security_group.this.id
}
