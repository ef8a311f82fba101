"""What an action could do beyond the screen: destroy data, cost money or reach a person."""
